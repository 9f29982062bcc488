"""What the refund workflow is measured beside."""

from datetime import timedelta

from temporalio import workflow

TASK_QUEUE = "plain"


@workflow.defn
class Empty:
    @workflow.run
    async def run(self, proposal: dict) -> dict:
        return {"status": "succeeded"}


@workflow.defn
class Stepwise:
    """The same rules, with one normal activity for each step."""

    @workflow.run
    async def run(self, proposal: dict) -> dict:
        carried = proposal
        for step in ("propose", "read", "claim", "send", "record"):
            carried = await workflow.execute_activity(
                step, carried, start_to_close_timeout=timedelta(minutes=1)
            )
        return carried
