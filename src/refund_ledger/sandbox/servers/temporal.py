"""Temporal's development server on loopback, keeping its history in SQLite."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from temporalio.client import Client
from temporalio.service import RPCError

from activities import search_attributes
from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.ports import LOOPBACK, free_port
from refund_ledger.sandbox.servers.process import Process
from refund_ledger.sandbox.servers.programs import temporal_program
from refund_ledger.sandbox.servers.server import Server

UI_PORT = 8233
SETTINGS = [
    "--sqlite-pragma=journal_mode=WAL",
    # Without these three, a workflow of five activities takes four times as long.
    "--dynamic-config-value=history.transferProcessorMaxPollRPS=2000",
    "--dynamic-config-value=matching.numTaskqueueReadPartitions=1",
    "--dynamic-config-value=matching.numTaskqueueWritePartitions=1",
    # A sandbox has no reason to call home.
    "--dynamic-config-value=frontend.enableServerVersionCheck=false",
]


class Temporal(Server):
    def __init__(self, folder: Path, port: int = 7233, ui: bool = False, durable: bool = True) -> None:
        """Unless `durable`, it never waits for the disk, and a power cut may ruin its data."""
        super().__init__("Temporal", folder, port)
        self._data = self._folder / "temporal"
        self._durable = durable
        self._ui = ui
        self._ui_port = UI_PORT if port else 0

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self._port}"

    @property
    def ui_url(self) -> str | None:
        return f"http://{LOOPBACK}:{self._ui_port}" if self._ui else None

    def _prepare(self) -> None:
        self._program = temporal_program()
        self._data.mkdir(mode=0o700, exist_ok=True)

    def _launch(self) -> Process:
        options = [f"--ip={LOOPBACK}", f"--port={self._port}", f"--db-filename={self._data / 'temporal.db'}"]
        options.append(f"--sqlite-pragma=synchronous={'FULL' if self._durable else 'OFF'}")
        if self._ui:
            self._ui_port = free_port(0 if self._ui_port == self._port else self._ui_port)
        options.append(f"--ui-port={self._ui_port}" if self._ui else "--headless")
        return Process([self._program, "server", "start-dev", *options, *SETTINGS], self._log, Account())

    def _answers(self) -> bool:
        # The caller's thread may already be running an event loop.
        with ThreadPoolExecutor(max_workers=1) as thread:
            return thread.submit(asyncio.run, _make_namespace_ready(self.address)).result()

    def _delete_data(self) -> None:
        if self._data.exists():
            shutil.rmtree(self._data)


async def _make_namespace_ready(address: str) -> bool:
    try:
        async with asyncio.timeout(2):
            client = await Client.connect(address, namespace="default")
            await client.count_workflows()
            # The server's own flag for this does nothing to a database that it has made before.
            await search_attributes.register(client)
    except (RuntimeError, RPCError, TimeoutError):
        return False
    return True
