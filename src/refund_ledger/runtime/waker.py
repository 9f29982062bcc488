"""Waking workflows from a process that can do its job while Temporal is down."""

import asyncio
import logging

from temporalio.client import Client
from temporalio.service import RPCError

from activities.waking import wake
from ledger.domain.common.errors import Unavailable
from ledger.domain.order_stream.refund import Refund
from ledger.store.projections import RefundRow
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.settings import Settings

log = logging.getLogger(__name__)

WAKE_SECONDS = 3


class Waker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Client | None = None

    async def client(self) -> Client:
        self._client = self._client or await connect_temporal(self._settings)
        return self._client

    async def __call__(self, refund: Refund | RefundRow) -> None:
        try:
            async with asyncio.timeout(WAKE_SECONDS):
                await wake(await self.client(), refund.refund_id, refund.workflow_id, refund.is_open)
        except (Unavailable, RPCError, TimeoutError) as error:
            log.warning("Refund %s is saved, and the sweeper will start it. %s", refund.refund_id, error)
