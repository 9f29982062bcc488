"""The Temporal contract, with nothing but a plain client and plain JSON."""

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from refund_ledger.providers.stripe.simulator import Fault
from tests.support.agent import result_of, start, verdict_for
from tests.support.documents import POLICY, gift_card, proposal
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def an_order(shop):
    shop.add_order()


async def test_a_small_refund_is_decided_and_paid(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal())

    assert verdict.model_dump(include={"tier", "status", "amount", "refundable", "policy_version"}) == {
        "tier": "auto",
        "status": "approved",
        "amount": 3000,
        "refundable": 7000,
        "policy_version": 1,
    }
    assert verdict.workflow_id == handle.id
    assert (await result_of(handle))["status"] == "succeeded"
    assert (await handle.query("status"))["legs"][0]["reference"] == shop.stripe.refunds()[0]["id"]


async def test_a_large_refund_waits_for_a_signed_signal(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal("b"))
    assert (await handle.query("status"))["status"] == "awaiting_review"

    await handle.signal("review", {"token": shop.token(verdict, approved=6000)})

    assert (await result_of(handle))["amount"] == 6000
    assert shop.at_stripe() == [6000]


async def test_a_token_sent_as_an_update_is_answered_and_counts_once(shop, temporal):
    shop.ledger.admin.pause()
    handle, verdict = await verdict_for(temporal, proposal("b"))
    approval, rejection = shop.token(verdict), shop.token(verdict, "reject")

    answers = [
        await handle.execute_update("decide", {"token": token}) for token in (approval, approval, rejection)
    ]

    assert [(answer["accepted"], answer["status"]) for answer in answers] == [
        (True, "approved"),
        (True, "approved"),
        (False, "approved"),
    ]
    assert answers[2]["refusal"]["code"] == "wrong_status"
    assert shop.events().count("RefundApproved") == 1


async def test_a_rejection_ends_the_workflow_and_releases_the_hold(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal("b"))

    await handle.signal("review", {"token": shop.token(verdict, "reject")})

    result = await result_of(handle)
    assert (result["status"], result["refundable"]) == ("rejected", 10_000)


async def test_a_review_is_reminded_and_then_expires_unpaid(shop, temporal):
    shop.ledger.admin.publish(POLICY + "[review]\nremind_hours = 0.0001\nexpire_hours = 0.0006")

    result = await result_of(await start(temporal, proposal("b")))

    assert (result["status"], shop.at_stripe()) == ("expired", [])
    assert "ReviewReminded" in shop.events()


async def test_a_return_waits_for_the_goods_and_pays_for_what_arrived(shop, temporal):
    shop.add_order("1002", prices=[1000], quantity=3)
    items = [{"line_id": "a", "quantity": 3}]
    handle, verdict = await verdict_for(temporal, proposal(order_id="1002", reason="unwanted", items=items))
    assert (verdict.status, verdict.rma[:4]) == ("awaiting_return", "RMA-")

    await handle.signal(
        "review", {"token": shop.token(verdict, "receive", items=[{"line_id": "a", "quantity": 2}])}
    )

    assert (await result_of(handle))["refundable"] == 1000
    assert shop.at_stripe() == [2000]


async def test_a_return_that_never_comes_expires(shop, temporal):
    shop.ledger.admin.publish(POLICY + "[returns]\nrma_days = 0.00001")

    result = await result_of(await start(temporal, proposal(reason="unwanted")))

    assert (result["status"], result["refundable"]) == ("expired", 10_000)


async def test_a_manual_leg_waits_for_a_person(shop, temporal):
    shop.add_order("1002", payments=[gift_card(10_000)])
    handle, verdict = await verdict_for(temporal, proposal(order_id="1002"))
    await eventually(lambda: shop.queue(verdict) == "payout")

    await handle.signal("review", {"token": shop.token(verdict, "record_payout", reference="gc-9")})

    assert (await result_of(handle))["legs"][0]["reference"] == "gc-9"


async def test_the_workflow_tries_until_stripe_answers(shop, temporal):
    shop.stripe.inject_on_reads(Fault.STORE_500)
    shop.stripe.inject(Fault.RATE_LIMIT, Fault.DROP_REQUEST, Fault.LOSE_REPLY)

    assert (await result_of(await start(temporal, proposal())))["status"] == "succeeded"
    assert shop.at_stripe() == [3000]


async def test_a_repeat_returns_the_owners_verdict_and_ends(shop, temporal):
    owner, first = await verdict_for(temporal, proposal("b"))

    repeats = [
        await result_of(await start(temporal, proposal("b", request_id))) for request_id in (None, "again")
    ]

    assert repeats == [first.model_dump(mode="json")] * 2
    assert (await owner.describe()).status.name == "RUNNING"


async def test_a_reused_workflow_id_does_not_return_another_orders_verdict(shop, temporal):
    shop.add_order("1002", prices=[1234])

    for order_id in ("1001", "1002"):
        await result_of(await start(temporal, proposal(order_id=order_id), workflow_id="chat-7"))

    assert shop.at_stripe() == [3000, 1234]


async def test_a_quote_holds_nothing_until_it_is_confirmed(shop, temporal):
    inquiry = proposal(conversation_id="chat-7")
    del inquiry["request_id"]
    quote = await result_of(await start(temporal, inquiry, workflow="QuoteWorkflow"))
    assert (quote["eligible"], quote["amount"], quote["tier"], shop.balance().held) == (True, 3000, "auto", 0)

    confirmation = {"quote_id": quote["quote_id"], "customer_id": "ann", "conversation_id": "chat-7"}
    results = [await result_of(await start(temporal, confirmation)) for _ in range(2)]

    assert [result["status"] for result in results] == ["succeeded"] * 2
    assert shop.at_stripe() == [3000]


def raw(data, encoding=b"json/plain"):
    return RawValue(Payload(metadata={"encoding": encoding}, data=data))


MALFORMED = [
    ([proposal(amuont=100)], "amuont"),
    ([proposal(tier="auto")], "tier"),
    *(([proposal(amount=amount)], "amount") for amount in (-1, 0, 10.5, True, "100", 10**30, float("nan"))),
    ([proposal("z")], "items.0.line_id"),
    ([proposal(items=[{"line_id": "a", "quantity": 0}])], "items.0.quantity"),
    ([proposal(items=[])], "items"),
    ([proposal(customer_id="a\x00n")], "customer_id"),
    ([proposal(summary="a\x00b")], "summary"),
    ([proposal(summary="\ud800")], "summary"),
    ([proposal(**{"bad\x00\ud800": 1})], ""),
    ([proposal(customer_message="x" * 20_001)], "customer_message"),
    ([proposal(customer_message="x" * 900_000)], "at most"),
    ([{"quote_id": 7.5}], "quote_id"),
    ([raw(b"[" * 100_000)], "JSON object"),
    ([raw(b'{"amount": ' + b"9" * 5_000 + b"}")], "JSON object"),
    ([raw(b"\xff\xfe", b"binary/unheard-of")], "JSON object"),
    *(
        (arguments, "JSON object")
        for arguments in ([], [None], ["refund me"], [[1]], [proposal(), proposal()])
    ),
]


@pytest.mark.parametrize("workflow", ["RefundWorkflow", "QuoteWorkflow"])
async def test_malformed_input_is_a_block_that_names_the_field(shop, temporal, workflow):
    for arguments, field in MALFORMED:
        if workflow == "QuoteWorkflow" and arguments and isinstance(arguments[0], dict):
            arguments = [{k: v for k, v in arguments[0].items() if k != "request_id"}, *arguments[1:]]
            field = "" if field == "quote_id" else field

        result = await result_of(await start(temporal, *arguments, workflow=workflow))

        assert (result["tier"], result["reasons"]) == ("block", ["invalid_proposal"]), str(arguments)[:200]
        assert field in result["message"]
    assert (shop.balance().held, shop.ledger.customers.get("ann").strikes) == (0, ())


async def test_a_block_also_answers_update_with_start(temporal):
    _, verdict = await verdict_for(temporal, proposal(amount=6000))

    assert (verdict.reasons, verdict.maximum) == (["exceeds_refundable"], 3000)


async def test_no_secret_is_in_the_history(shop, temporal):
    shop.stripe.inject(Fault.UNAUTHORIZED)
    handle = await start(temporal, proposal())
    await result_of(handle)

    history = b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)

    assert b"succeeded" in history
    assert b"sk_test" not in history and b"postgresql://" not in history
