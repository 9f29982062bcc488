"""Finds open refunds that have no running workflow, and resumes each under its owner's id.

A workflow that runs and cannot take a step is as good as lost, so it is ended first.
One that sleeps is woken after each command, in case whoever saved the command could not reach it.
Refunds that failed and are owed need no workflow, so their dates for payment are watched from here.
"""

import asyncio
import logging
import random

from temporalio import activity
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from activities import messages
from activities.waking import wake
from ledger.autonomy import demotion
from ledger.services import Ledger
from ledger.store import retention, wake_ups
from ledger.store.projections import RefundRow
from ledger.store.queries import last_runs
from ledger.store.store import Store

log = logging.getLogger(__name__)

# Enough tries for the task to have reached another worker, in the middle of an upgrade or a change of keys.
STUCK_AT_ATTEMPT = 5
MAX_EXAMINED = 100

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
        rows = await asyncio.to_thread(lambda: list(self._ledger.refunds.find(is_open=True)))
        lost = [row for row in rows if row.workflow_id not in running]
        for row in _to_examine([row for row in rows if row.workflow_id in running]):
            ids = {"refund_id": row.refund_id, "order_id": row.order_id}
            if await end_if_stuck(client, self._ledger.store, row.workflow_id, **ids):
                lost.append(row)
            activity.heartbeat()
        for row in lost:
            await wake(client, row.refund_id, row.workflow_id, is_open=True)
            activity.heartbeat()
        for owed in await asyncio.to_thread(self._wake_ups):
            await wake(client, owed.refund_id, owed.workflow_id, owed.is_open)
            await asyncio.to_thread(self._woke, owed)
            activity.heartbeat()
        await asyncio.to_thread(
            self._ledger.refunds.announce_owed_that_are_due, self._ledger.store.skipping()
        )
        await asyncio.to_thread(self._ledger.store.read_again)
        await asyncio.to_thread(self._resume_autonomy)
        await asyncio.to_thread(self._tidy)
        return len(lost)

    def _wake_ups(self) -> list[wake_ups.WakeUp]:
        with self._ledger.store.connection() as connection:
            return wake_ups.owed(connection)

    def _woke(self, wake_up: wake_ups.WakeUp) -> None:
        with self._ledger.store.connection() as connection:
            wake_ups.drop(connection, wake_up)

    def _resume_autonomy(self) -> None:
        """Whoever has just judged the overdue audits should not have to wait for the daily check."""
        if self._ledger.admin.state().autonomy.suspended:
            demotion.follow_audits(self._ledger)

    def _tidy(self) -> None:
        with self._ledger.store.connection() as connection:
            if abandoned := retention.drop_expired(connection)["notifications"]:
                log.error("Gave up on %d notifications that the shop did not accept in a week.", abandoned)
            last_runs.record(connection, "sweeper")


def _to_examine(rows: list[RefundRow]) -> list[RefundRow]:
    """Each costs a call. Those being paid are drawn apart, so that a long review queue cannot hide them."""
    groups = ([row for row in rows if row.queue is None], [row for row in rows if row.queue is not None])
    return [row for group in groups for row in random.sample(group, min(len(group), MAX_EXAMINED))]


async def end_if_stuck(client: Client, store: Store, workflow_id: str, **fields: str) -> bool:
    """Its history may need a key that is gone. The ledger is the state, so a new run needs none of it.

    It may also have met a bug in replay, which the new run would hide, so each one raises an alert.
    """
    try:
        found = await client.get_workflow_handle(workflow_id).describe()
        if found.raw_description.pending_workflow_task.attempt < STUCK_AT_ATTEMPT:
            return False
        # First, so that no crash can leave it ended and unreported.
        await asyncio.to_thread(_record_stuck_workflow, store)
        run = client.get_workflow_handle(workflow_id, run_id=found.run_id)
        await run.terminate(reason="Its tasks keep failing. A new run takes over.")
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return False
    fields |= {"workflow_id": workflow_id, "run_id": found.run_id}
    log.error("Replaced a workflow whose tasks kept failing.", extra={"fields": fields})
    return True


def _record_stuck_workflow(store: Store) -> None:
    with store.connection() as connection:
        last_runs.record(connection, "stuck_workflow")
