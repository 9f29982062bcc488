"""Started by a Temporal Schedule."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

with workflow.unsafe.imports_passed_through():
    from activities import messages


@workflow.defn(name=messages.SWEEP_WORKFLOW)
class SweepWorkflow:
    @workflow.run
    async def run(self) -> int:
        resumed: int = await workflow.execute_activity(
            messages.SWEEP,
            summary="Resume open refunds that have no workflow",
            start_to_close_timeout=timedelta(minutes=30),
            heartbeat_timeout=timedelta(seconds=20),
            # The next scheduled run is the retry.
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
        return resumed
