"""Nothing is forgotten, even when Temporal forgets."""

import asyncio

import pytest
from temporalio.client import Client

from refund_ledger.client import SyncRefundClient
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.sandbox.servers import Temporal
from refund_ledger.wiring import running_worker
from tests.support.agent import verdict_for
from tests.support.documents import proposal
from tests.support.hosting import hosted
from tests.support.waiting import eventually, until


@pytest.fixture
def own_temporal(tmp_path):
    server = Temporal(tmp_path / "temporal", port=0)
    try:
        server.start()
        yield server
    finally:
        server.destroy()


def test_with_temporals_database_deleted_every_refund_still_ends(shop, own_temporal, configure):
    settings = configure(temporal_address=own_temporal.address, sweep_seconds=1)
    for order_id in ("review", "goods", "stripe"):
        shop.add_order(order_id)
    stripe_is_down = True
    shop.stripe.choose_fault = lambda method: (
        Fault.DROP_REQUEST if method == "POST" and stripe_is_down else None
    )

    with hosted(running_worker(settings)):
        with SyncRefundClient() as client:
            review = client.propose(proposal("b", order_id="review"))
            goods = client.propose(proposal(order_id="goods", reason="unwanted"))
            unknown = client.propose(proposal(order_id="stripe"))
        until(lambda: shop.now(unknown).status == "unknown")

        own_temporal.kill()
        own_temporal.destroy()
        own_temporal.start()
        stripe_is_down = False

        async def signal_once_resumed(verdict, action):
            temporal = await Client.connect(own_temporal.address)
            query = f"WorkflowId = '{verdict.workflow_id}' AND WorkflowType = 'ResumeRefundWorkflow'"
            await eventually(lambda: asyncio.run(temporal.count_workflows(query)).count, 90)
            await temporal.get_workflow_handle(verdict.workflow_id).signal(
                "review", {"token": shop.token(verdict, action)}
            )

        asyncio.run(signal_once_resumed(review, "approve"))
        asyncio.run(signal_once_resumed(goods, "receive"))
        until(lambda: {shop.now(verdict).status for verdict in (review, goods, unknown)} == {"succeeded"}, 90)

    assert sorted(shop.at_stripe()) == [3000, 3000, 7000]


@pytest.fixture
def quick_sweeps(configure):
    configure(sweep_seconds=1)


@pytest.mark.parametrize("ending", ["terminate", "cancel"])
async def test_a_workflow_that_a_client_ends_is_resumed(shop, quick_sweeps, temporal, ending):
    shop.add_order()
    handle, verdict = await verdict_for(temporal, proposal("b"))

    await getattr(handle, ending)()
    assert shop.command(verdict, "approve") is None

    await eventually(lambda: shop.now(verdict).status == "succeeded")
