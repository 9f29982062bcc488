"""The life cycle that both servers share."""

import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Self

from refund_ledger.sandbox.servers.errors import ServerError
from refund_ledger.sandbox.servers.log import POLL_SECONDS, Log
from refund_ledger.sandbox.servers.ports import free_port
from refund_ledger.sandbox.servers.process import Process

START_SECONDS = 120
START_ATTEMPTS = 3


class Server(ABC):
    def __init__(self, name: str, folder: Path, port: int) -> None:
        if not 0 <= port <= 65535:
            raise ServerError(f"{name} cannot use port {port}. Choose one up to 65535, or 0 for any.")
        self._name = name
        self._folder = folder.resolve()
        self._port = port
        self._log = Log(self._folder / f"{name.lower()}.log")
        self._process: Process | None = None
        # Cancelling asyncio.to_thread(start) leaves the thread going: stop() must wait for it.
        self._lock = threading.RLock()

    @property
    def running(self) -> bool:
        process = self._process
        return process is not None and process.running

    def start(self) -> None:
        """Return once the server answers. If that fails or is interrupted, nothing is left running."""
        with self._lock:
            if self.running:
                return
            self.stop()
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                # If our last run was killed, its server may still be shutting down.
                self._log.wait_for_writers()
                self._prepare()
                self._serve()
            except BaseException as error:
                self.stop()
                if isinstance(error, OSError):
                    raise ServerError(
                        f"{self._name} could not start in {self._folder}: {error}. "
                        "Check that path's owner and free space, or choose another folder."
                    ) from error
                raise

    def stop(self) -> None:
        """Shut down cleanly, or by force if that takes too long."""
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.stop()

    def kill(self) -> None:
        """Crash the server and all its children. The next start() recovers the data."""
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.kill()

    def destroy(self) -> None:
        """Stop the server and delete its data and log, then the folder if nothing else is in it."""
        with self._lock:
            self.stop()
            try:
                self._log.wait_for_writers()
                self._delete_data()
                self._log.path.unlink(missing_ok=True)
            except OSError as error:
                raise ServerError(
                    f"{self._name}'s data could not be deleted: {error}. Try as the user who created it."
                ) from error
            with suppress(OSError):
                self._folder.rmdir()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _serve(self) -> None:
        # A port can be taken between its choice and its use: this one, or one that Temporal picks for itself.
        for _ in range(START_ATTEMPTS - 1):
            try:
                return self._serve_on(free_port(self._port))
            except ServerError:
                if self.running:  # It hangs, which no other port would change.
                    raise
                self.stop()
        return self._serve_on(free_port(self._port))

    def _serve_on(self, port: int) -> None:
        self._port = port
        self._process = self._launch()
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            answered = self._answers()
            if not self.running:
                raise self._log.error(f"{self._name} stopped while starting.")
            if answered:
                return
            time.sleep(POLL_SECONDS)
        raise self._log.error(f"{self._name} did not answer on port {port} within {START_SECONDS} seconds.")

    @abstractmethod
    def _prepare(self) -> None:
        """Find the program, and create the data on first use."""

    @abstractmethod
    def _launch(self) -> Process: ...

    @abstractmethod
    def _answers(self) -> bool: ...

    @abstractmethod
    def _delete_data(self) -> None: ...
