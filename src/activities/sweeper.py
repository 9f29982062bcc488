"""Finds open refunds that have no running workflow, and resumes each under its owner's id."""

import asyncio
import logging

from temporalio import activity

from activities import messages
from activities.waking import wake
from ledger.services import Ledger
from ledger.store import conversations, outbox

log = logging.getLogger(__name__)

_TYPES = (messages.REFUND_WORKFLOW, messages.RESUME_WORKFLOW)
_RUNNING = f"ExecutionStatus = 'Running' AND WorkflowType IN {_TYPES}"


class Sweeper:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @activity.defn(name=messages.SWEEP)
    async def sweep(self) -> int:
        """Returns how many refunds it resumed."""
        client = activity.client()
        # The list lags a little. Waking a workflow that is running after all does no harm.
        running = set()
        async for workflow in client.list_workflows(_RUNNING):
            running.add(workflow.id)
            activity.heartbeat()
        lost = await asyncio.to_thread(
            lambda: [row for row in self._ledger.refunds.find(is_open=True) if row.workflow_id not in running]
        )
        for row in lost:
            await wake(client, row.refund_id, row.workflow_id, is_open=True)
            activity.heartbeat()
        await asyncio.to_thread(self._tidy)
        return len(lost)

    def _tidy(self) -> None:
        with self._ledger.store.connection() as connection:
            conversations.drop_expired(connection)
            if abandoned := outbox.drop_expired(connection):
                log.error("Gave up on %d notifications that the shop did not accept in a week.", abandoned)
