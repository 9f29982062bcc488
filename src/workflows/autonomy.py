"""Started by Temporal Schedules. They take no argument, so a client can choose neither sample nor verdict."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

with workflow.unsafe.imports_passed_through():
    from activities import messages


@workflow.defn(name=messages.AUDIT_WORKFLOW)
class AuditWorkflow:
    @workflow.run
    async def run(self) -> int:
        return await _count_from(messages.DRAW_AUDITS, "Draw the day's audits")


@workflow.defn(name=messages.WATCH_WORKFLOW)
class WatchWorkflow:
    @workflow.run
    async def run(self) -> int:
        return await _count_from(messages.WATCH, "Check that autonomy is still earned")


async def _count_from(activity: str, summary: str) -> int:
    count: int = await workflow.execute_activity(
        activity,
        summary=summary,
        start_to_close_timeout=timedelta(hours=1),
        schedule_to_close_timeout=timedelta(hours=20),
        retry_policy=RetryPolicy(initial_interval=timedelta(seconds=10), maximum_interval=timedelta(hours=1)),
    )
    return count
