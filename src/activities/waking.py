"""Reaching a refund's workflow from outside, whether or not it is running."""

from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from activities.messages import RESUME_WORKFLOW, TASK_QUEUE


async def wake(client: Client, refund_id: str, workflow_id: str, is_open: bool) -> None:
    """Makes the owner ask the ledger again. An open refund whose workflow is gone gets a new one."""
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
