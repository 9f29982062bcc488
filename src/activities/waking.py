"""Reaching a refund's workflow from outside, whether or not it is running."""

import asyncio
from datetime import timedelta

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from activities.messages import RESUME_WORKFLOW, TASK_QUEUE
from ledger.domain.common.errors import Unavailable

DEADLINE_SECONDS = 5


async def start(client: Client, refund_id: str, workflow_id: str) -> None:
    """Gives an open refund its workflow. With no news to tell, a signal would only make it ask twice."""
    await client.start_workflow(
        RESUME_WORKFLOW,
        {"refund_id": refund_id},
        id=workflow_id,
        task_queue=TASK_QUEUE,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
    )


async def wake(client: Client, refund_id: str, workflow_id: str, is_open: bool) -> None:
    """Makes the owner ask the ledger again. An open refund whose workflow is gone gets a new one."""
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await _wake(client, refund_id, workflow_id, is_open)
    except TimeoutError:
        raise Unavailable(f"Temporal did not answer in {DEADLINE_SECONDS} seconds.") from None


async def _wake(client: Client, refund_id: str, workflow_id: str, is_open: bool) -> None:
    if is_open:
        await client.start_workflow(
            RESUME_WORKFLOW,
            {"refund_id": refund_id},
            id=workflow_id,
            task_queue=TASK_QUEUE,
            start_signal="wake",
        )
        return
    try:
        await client.get_workflow_handle(workflow_id).signal("wake")
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


async def state_of(client: Client, workflow_id: str) -> str | None:
    """Such as "running" or "completed", for the latest run. None if Temporal has no run of that id."""
    try:
        found = await client.get_workflow_handle(workflow_id).describe(rpc_timeout=timedelta(seconds=5))
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
    return found.status.name.lower() if found.status else None
