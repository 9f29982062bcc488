"""What an agent does with a plain Temporal client."""

import asyncio
import uuid

from temporalio.client import WithStartWorkflowOperation
from temporalio.common import WorkflowIDConflictPolicy

from ledger.domain.order_stream.verdict import Verdict


async def start(temporal, *arguments, workflow="RefundWorkflow", workflow_id=None):
    workflow_id = workflow_id or str(uuid.uuid4())
    return await temporal.start_workflow(workflow, args=arguments, id=workflow_id, task_queue="refunds")


async def verdict_for(temporal, proposal):
    operation = WithStartWorkflowOperation(
        "RefundWorkflow",
        proposal,
        id=str(uuid.uuid4()),
        task_queue="refunds",
        id_conflict_policy=WorkflowIDConflictPolicy.FAIL,
    )
    answer = temporal.execute_update_with_start_workflow("verdict", start_workflow_operation=operation)
    verdict = Verdict(**await asyncio.wait_for(answer, 30))
    return await operation.workflow_handle(), verdict


async def result_of(handle):
    return await asyncio.wait_for(handle.result(), 30)
