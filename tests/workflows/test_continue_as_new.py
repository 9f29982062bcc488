"""A history that Temporal finds too long is swapped for a fresh one, and no caller notices."""

import asyncio
from contextlib import suppress

import pytest
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError

from refund_ledger.client import RefundClient
from tests.support.agent import result_of, verdict_for
from tests.support.documents import proposal
from tests.support.waiting import eventually

# Temporal suggests a new run once a history holds 4 MiB.
BALLAST = ["x" * 1_500_000] * 3


async def continued(temporal, run):
    """Returns the run that took over."""

    async def has_ended():
        # Temporal measures a history as a task starts, and can miss what came with that very task.
        with suppress(RPCError):
            await run.signal("wake")
        return (await run.describe()).status != WorkflowExecutionStatus.RUNNING

    await eventually(lambda: asyncio.run(has_ended()))
    assert (await run.describe()).status == WorkflowExecutionStatus.CONTINUED_AS_NEW
    ending = (await run.fetch_history()).events[-1].workflow_execution_continued_as_new_event_attributes
    return temporal.get_workflow_handle(run.id, run_id=ending.new_execution_run_id)


@pytest.fixture
async def waiting(shop, searchable, temporal):
    shop.add_order()
    handle, verdict = await verdict_for(temporal, proposal("b"))
    return handle, verdict, temporal.get_workflow_handle(handle.id, run_id=handle.result_run_id)


async def test_a_waiting_refund_is_continued_twice_and_then_paid_once(shop, waiting, temporal):
    handle, verdict, run = waiting
    client = RefundClient(temporal)

    for _ in range(2):
        for ballast in BALLAST:
            await handle.signal("wake", ballast)
        run = await continued(temporal, run)
        assert await client.status(verdict) == verdict

    described = await run.describe()
    assert described.workflow_type == "ResumeRefundWorkflow"
    assert described.raw_info.history_size_bytes < 100_000
    assert "review" in [value for _, value in described.typed_search_attributes]
    await client.approve(verdict, shop.key())
    # This handle is the first run's, as the agent has held it all along.
    assert (await result_of(handle))["status"] == "succeeded"
    assert shop.at_stripe() == [7000]


async def test_the_token_that_fills_the_history_is_judged_before_the_run_ends(shop, waiting, temporal):
    handle, verdict, run = waiting

    for ballast in BALLAST[1:]:
        await handle.signal("wake", ballast)
    await handle.signal("review", {"token": shop.token(verdict), "ballast": BALLAST[0]})
    last = await continued(temporal, run)

    assert (await result_of(handle))["status"] == "succeeded"
    assert shop.at_stripe() == [7000]
    assert "review" not in [value for _, value in (await last.describe()).typed_search_attributes]
