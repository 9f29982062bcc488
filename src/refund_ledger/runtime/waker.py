"""Waking workflows from a process that can do its job while Temporal is down."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, Self

from temporalio.client import Client
from temporalio.service import RPCError

from activities.waking import start, wake
from ledger.domain.common.errors import Unavailable
from ledger.domain.order_stream.refund import Refund
from ledger.store.projections import RefundRow
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.settings import Settings

log = logging.getLogger(__name__)

WAKE_SECONDS = 3
MOST_IN_THE_BACKGROUND = 16


class Waker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None

    async def client(self) -> Client:
        self._client = self._client or await connect_temporal(self._settings)
        return self._client

    async def __call__(self, refund: Refund | RefundRow) -> None:
        async with self._trying(refund):
            await wake(await self.client(), refund.refund_id, refund.workflow_id, refund.is_open)

    async def start(self, refund: Refund) -> None:
        """After a proposal, which makes a refund or finds one, and never changes one."""
        async with self._trying(refund):
            await start(await self.client(), refund.refund_id, refund.workflow_id)

    @asynccontextmanager
    async def _trying(self, refund: Refund | RefundRow) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(WAKE_SECONDS):
                yield
        except (Unavailable, RPCError, TimeoutError) as error:
            log.warning("Refund %s is saved, and the sweeper will start it. %s", refund.refund_id, error)


class BackgroundWaker:
    """For a caller whose answer is already saved, and so need not wait for Temporal.

    Leaving its block waits for the wake-ups that are under way. After a crash, the sweeper makes them.
    """

    def __init__(self, wake: Callable[[Refund], Coroutine[Any, Any, None]]) -> None:
        self._wake = wake
        self._under_way: set[asyncio.Task[None]] = set()

    async def __call__(self, refund: Refund) -> None:
        if len(self._under_way) >= MOST_IN_THE_BACKGROUND:
            # Callers that outrun Temporal are slowed, or their wake-ups would pile up and time out.
            await self._wake(refund)
            return
        task = asyncio.create_task(self._wake(refund))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*self._under_way)
