"""Started by a Temporal Schedule, or by the console.

It takes no period, so a client cannot make it list all of history. The console leaves its month in the
ledger, under the workflow's id.
"""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

with workflow.unsafe.imports_passed_through():
    from activities import messages


@workflow.defn(name=messages.RECONCILE_WORKFLOW)
class ReconcileWorkflow:
    @workflow.run
    async def run(self) -> int:
        raised: int = await workflow.execute_activity(
            messages.RECONCILE,
            summary="Compare the ledger with the providers",
            task_queue=messages.PAYMENTS_TASK_QUEUE,
            schedule_to_close_timeout=timedelta(hours=12),
            heartbeat_timeout=timedelta(minutes=10),
            retry_policy=RetryPolicy(initial_interval=timedelta(minutes=5), maximum_attempts=4),
        )
        return raised
