"""Which queue pays each leg, and what an operator sees of it in Temporal."""

import json
import socket

import pytest

from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.wiring import running_worker
from tests.support import payouts
from tests.support.agent import result_of, start
from tests.support.documents import card, gift_card, proposal
from tests.support.waiting import eventually
from workflows import refund

ON_BOTH = [gift_card(1000), card("pi_1", 9000)]


@pytest.fixture
def closed_port():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield unanswered.getsockname()[1]


async def events(handle, kind):
    history = await handle.fetch_history()
    field = f"{kind}_event_attributes"
    return [getattr(event, field) for event in history.events if event.HasField(field)]


async def queues(handle):
    return [each.task_queue.name for each in await events(handle, "activity_task_scheduled")]


async def failures(handle):
    return [each.failure for each in await events(handle, "activity_task_failed")]


async def first_failure(handle):
    async for event in handle.fetch_history_events(wait_new_event=True):
        if event.HasField("activity_task_failed_event_attributes"):
            return event.activity_task_failed_event_attributes.failure
    raise AssertionError("no activity failed")


def legs(shop):
    [only] = shop.ledger.orders.get("1001").refunds.values() or [None]
    return {leg.plan.provider: leg.status for leg in only.legs} if only else {}


async def test_an_ordinary_refund_takes_one_activity_and_no_timer(shop, temporal):
    shop.add_order()
    handle = await start(temporal, proposal())

    assert (await result_of(handle))["status"] == "succeeded"
    assert await queues(handle) == ["refunds-payments-stripe"]
    assert await events(handle, "timer_started") == []


@pytest.mark.parametrize("down", ["stripe", "gift_card"])
async def test_a_leg_is_paid_without_a_back_off_while_the_others_provider_is_down(
    shop, stripe, endpoint, namespace, configure, closed_port, down
):
    shop.add_order(payments=ON_BOTH)
    relay, up = (stripe, "gift_card") if down == "stripe" else (endpoint, "stripe")
    relay.upstream = ("127.0.0.1", closed_port)
    async with running_worker(configure(retry_seconds=600)) as temporal:
        handle = await start(temporal, proposal())
        failure = await first_failure(handle)
        await eventually(lambda: legs(shop) == {up: "succeeded", down: "held"})

    info = failure.application_failure_info
    assert (info.type, down in failure.message) == ("ProviderUnavailable", True)
    assert json.loads(info.details.payloads[0].data)["wait_seconds"] == 600
    assert sorted(await queues(handle)) == ["refunds-payments-gift_card", "refunds-payments-stripe"]


async def test_a_send_with_no_answer_fails_its_activity_and_the_workflow_takes_the_next_step_from_it(
    shop, namespace, configure
):
    shop.add_order()
    shop.stripe.choose_fault = lambda method: Fault.LOSE_REPLY if method == "POST" else None
    async with running_worker(configure(retry_seconds=600)) as temporal:
        handle = await start(temporal, proposal())
        failure = await first_failure(handle)
        assert (await handle.query("status"))["status"] == "unknown"
        await handle.signal("wake")
        assert (await result_of(handle))["status"] == "succeeded"

    assert failure.application_failure_info.type == "OutcomeUnknown"
    assert (len(await failures(handle)), shop.at_stripe()) == (1, [3000])
    assert "sk_test" not in (await handle.fetch_history()).to_json()


async def test_an_order_source_that_is_down_is_not_blamed_on_the_provider(
    shop, namespace, configure, closed_port
):
    shop.add_order()
    verdict = shop.propose(proposal())
    settings = configure(order_source=f"http://127.0.0.1:{closed_port}", order_source_secret=payouts.SECRET)
    async with running_worker(settings) as temporal:
        failure = await first_failure(await resumed(temporal, verdict))

    assert (failure.application_failure_info.type, shop.at_stripe()) == ("OrderSourceUnavailable", [])


async def test_a_provider_that_left_the_settings_does_not_hold_up_the_other_leg(shop, namespace):
    shop.add_order(payments=ON_BOTH)
    verdict = shop.propose(proposal())
    async with running_worker(namespace.model_copy(update={"payout_methods": ""})) as temporal:
        handle = await resumed(temporal, verdict)
        assert "gift_card" in (await first_failure(handle)).message
        await eventually(lambda: legs(shop) == {"stripe": "succeeded", "gift_card": "held"})


async def test_a_workflow_that_knows_only_the_shared_queue_has_every_leg_paid(
    shop, books, namespace, monkeypatch
):
    attempt = refund._attempt_payment
    monkeypatch.setattr(refund, "_attempt_payment", lambda step, queue: attempt(step, "refunds-payments"))
    shop.add_order(payments=ON_BOTH)
    async with running_worker(namespace) as temporal:
        handle = await start(temporal, proposal())
        assert (await result_of(handle))["status"] == "succeeded"

    assert await queues(handle) == ["refunds-payments"]
    assert (books.paid(), shop.at_stripe()) == ([("gift_card", 1000)], [2000])


async def resumed(temporal, verdict):
    argument = {"refund_id": verdict.refund_id}
    return await start(temporal, argument, workflow="ResumeRefundWorkflow", workflow_id=verdict.workflow_id)
