from datetime import timedelta

import pytest

from ledger.domain.orders.provider import NoAnswer, Refusal
from ledger.domain.payments import sending
from tests.domain.harness import NOW, Shop
from tests.domain.samples import dashboard_refund, dispute, gift_card, items, order, split_order

HELD, RELEASED = (2160, 0, 2660), (0, 0, 4820)


@pytest.fixture
def shop():
    shop = Shop()
    shop.propose()
    return shop


def test_a_claim_then_a_receipt_pays_the_leg_and_nothing_is_claimed_again(shop):
    shop.claim()
    shop.expect(("PayoutClaimed", {"send_before": NOW + timedelta(hours=20)}))
    assert shop.verdict.status == "executing"
    shop.answer(shop.receipt())
    shop.expect("RefundExecuted")
    shop.claim()
    shop.expect()
    assert (shop.verdict.status, shop.balance) == ("succeeded", (0, 2160, 2660))


def test_every_claim_repeats_the_first_ones_parameters_key_and_deadline(shop):
    shop.claim()
    first = shop.events[0]
    shop.answer(NoAnswer(code="timeout"))
    shop.wait(hours=5)
    shop.claim()
    shop.expect(("PayoutClaimed", {"instruction": first.instruction, "send_before": first.send_before}))
    assert (first.instruction.payment, first.instruction.amount) == ("pi_1", 2160)


def test_a_key_derives_from_the_order_the_request_and_the_leg():
    def key(order_id="1001", request_id="a", leg=1, hours=0):
        shop = Shop(split_order(order_id=order_id))
        shop.wait(hours=hours)
        shop.propose(request_id, order_id=order_id, items=items(coat=1))
        shop.claim(leg)
        return shop.events[0].instruction.key

    assert key() == key(hours=1)
    assert len({key(), key(order_id="1002"), key(request_id="b"), key(leg=2)}) == 4


@pytest.mark.parametrize("action", [None, "reject", "cancel"])
def test_nothing_is_claimed_without_approval(action):
    shop = Shop()
    shop.propose(reason="checked")
    if action:
        shop.sign(action)
    shop.claim()
    shop.expect()


def test_a_pause_stops_claims_and_a_long_one_calls_a_person(shop):
    shop.pause()
    shop.claim()
    shop.expect()
    shop.wait(hours=20)
    shop.advance()
    assert (shop.refund.queue, shop.balance) == ("stuck", HELD)


@pytest.mark.parametrize(
    ("claims", "answer", "status", "balance"),
    [
        (1, Refusal(code="declined"), "failed", RELEASED),
        (2, Refusal(code="declined"), "unknown", HELD),
        (2, Refusal(code="declined", final=True), "failed", RELEASED),
        (1, NoAnswer(code="timeout"), "unknown", HELD),
    ],
)
def test_only_a_refusal_that_covers_every_send_releases_the_money(shop, claims, answer, status, balance):
    for _ in range(claims):
        shop.claim()
    shop.answer(answer)
    assert (shop.verdict.status, shop.balance) == (status, balance)
    assert shop.refund.queue == ("owed" if status == "failed" else None)


def test_sends_stop_after_20_hours_and_a_person_takes_over_with_the_money_held(shop):
    shop.claim()
    shop.wait(hours=19, minutes=59)
    shop.claim()
    shop.expect("PayoutClaimed")
    shop.wait(minutes=1)
    shop.claim()
    shop.expect()
    shop.advance()
    shop.expect("PayoutEscalated")
    shop.wait(days=365)
    shop.advance()
    assert (shop.verdict.status, shop.refund.queue, shop.balance) == ("unknown", "stuck", HELD)


@pytest.mark.parametrize(
    ("news", "code"),
    [({"disputes": [dispute("open")]}, "disputed"), ({"captured": 2159}, "exceeds_refundable")],
)
def test_a_hard_check_that_fails_before_any_claim_releases(shop, news, code):
    shop.read(**news)
    shop.claim()
    shop.expect(("RefundFailed", {"code": code}))
    assert (shop.state.balance.held, shop.refund.queue) == (0, "owed")


def test_a_hard_check_that_fails_after_a_claim_keeps_the_hold_and_ends_sending_for_good(shop):
    shop.claim()
    shop.read(disputes=[dispute("open")])
    shop.claim()
    shop.expect(("PayoutHalted", {"code": "disputed"}))
    shop.read(disputes=[dispute("won")])
    shop.claim()
    shop.expect()
    shop.advance()
    assert (shop.refund.queue, shop.balance) == ("stuck", HELD)


@pytest.mark.parametrize(("elsewhere", "event"), [(2660, "RefundRecalled"), (2661, "RefundFailed")])
def test_a_dashboard_refund_recalls_a_send_and_fails_one_that_no_longer_fits(shop, elsewhere, event):
    shop.read(dashboard_refund(elsewhere))
    shop.claim()
    shop.expect(event)


def test_a_refund_can_be_cancelled_until_its_first_claim(shop):
    assert (shop.sign("cancel"), shop.balance) == (None, RELEASED)
    shop.propose()
    shop.claim()
    assert (shop.sign("cancel"), shop.sign("reject"), shop.balance) == ("already_sent", "wrong_status", HELD)


def test_a_pending_refund_stays_held_and_goes_to_a_person_after_days(shop):
    shop.claim()
    shop.answer(shop.receipt("pending"))
    shop.claim()
    shop.expect()
    shop.wait(days=30)
    shop.advance()
    assert (shop.verdict.status, shop.refund.queue, shop.balance) == ("pending", "stuck", HELD)


def test_a_provider_that_is_not_configured_is_paid_by_a_person():
    shop = Shop(order(payments=[gift_card(4820)]))
    shop.propose()
    shop.advance()
    shop.expect("PayoutRequested")
    assert (shop.verdict.status, shop.refund.queue) == ("awaiting_payout", "payout")


def test_after_a_restore_an_open_leg_may_already_have_been_sent(shop):
    shop.given(sending.doubt_open_legs(shop.state, shop.context))
    assert (shop.verdict.status, shop.sign("cancel")) == ("unknown", "already_sent")
    shop.claim()
    shop.answer(Refusal(code="declined"))
    assert (shop.verdict.status, shop.balance) == ("unknown", HELD)
