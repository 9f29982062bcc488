import pytest

from ledger.domain.orders.provider import NoAnswer, Refusal
from tests.domain.harness import Shop
from tests.domain.samples import dashboard_refund, dispute, items

HELD, PAID, RELEASED = (2160, 0, 2660), (0, 2160, 2660), (0, 0, 4820)


@pytest.fixture
def shop():
    """One mug, claimed and not yet answered."""
    shop = Shop()
    shop.propose()
    shop.claim()
    return shop


def test_a_reading_finds_the_refund_whose_reply_was_lost_and_then_has_no_news(shop):
    shop.answer(NoAnswer(code="timeout"))
    shop.read(shop.receipt())
    shop.expect("PaymentRead", "RefundExecuted")
    shop.read(shop.receipt())
    shop.expect()
    assert shop.balance == PAID


def test_a_reply_that_arrives_after_the_reading_adds_nothing(shop):
    shop.read(shop.receipt())
    for reply in (shop.receipt("pending"), Refusal(code="declined"), NoAnswer(code="timeout")):
        shop.answer(reply)
        shop.expect()


@pytest.mark.parametrize(
    ("known", "stale"), [("succeeded", "pending"), ("failed", "pending"), ("failed", "succeeded")]
)
def test_a_stale_reading_changes_nothing(shop, known, stale):
    shop.read(shop.receipt(known))
    shop.read(shop.receipt(stale))
    shop.expect()


def test_a_reading_from_before_the_send_does_not_undo_it(shop):
    shop.answer(shop.receipt())
    shop.read()
    assert shop.balance == PAID


def test_a_refund_is_still_ours_when_its_metadata_is_wiped(shop):
    shop.answer(shop.receipt())
    shop.read(shop.receipt(leg_id=None, ledger_id=None, bank_reference="ARN-1"))
    assert (shop.balance, shop.verdict.legs[0].bank_reference) == (PAID, "ARN-1")


def test_money_that_comes_back_is_released_and_still_owed(shop):
    shop.answer(shop.receipt())
    shop.read(shop.receipt("failed", status_reason="card_closed"))
    shop.expect("PaymentRead", ("RefundReversed", {"code": "card_closed"}))
    assert (shop.verdict.status, shop.refund.queue, shop.balance) == ("reversed", "owed", RELEASED)


def test_a_pending_refund_that_fails_was_never_paid(shop):
    shop.answer(shop.receipt("pending"))
    shop.read(shop.receipt("canceled"))
    shop.expect("PaymentRead", "RefundFailed")


def test_a_dashboard_refund_of_money_that_came_back_is_no_overdraft(shop):
    shop.answer(shop.receipt())
    shop.read(dashboard_refund(4820), shop.receipt("failed"))
    shop.expect("PaymentRead", "RefundReversed", "ExternalRefundObserved")


def test_a_dashboard_refund_that_fails_stops_counting_for_good():
    shop = Shop()
    for status in ("succeeded", "failed", "succeeded"):
        shop.read(dashboard_refund(1000, status=status))
    assert shop.balance == RELEASED


def test_a_lost_dispute_costs_its_own_amount_and_is_never_a_refund():
    shop = Shop()
    shop.read(disputes=[dispute("lost", amount=3000)])
    assert (shop.state.balance.lost, shop.balance) == (3000, (0, 0, 1820))
    shop.read(disputes=[dispute("won", amount=3000)])
    assert (shop.state.balance.lost, shop.balance) == (0, RELEASED)


def test_a_dispute_lost_after_a_refund_overdraws_and_is_raised(shop):
    shop.answer(shop.receipt())
    shop.read(disputes=[dispute("lost")])
    shop.expect("PaymentRead", "DisputeObserved", ("DiscrepancyRaised", {"kind": "overdrawn"}))


@pytest.mark.parametrize(("at_provider", "captured"), [(1000, 1000), (9000, 4820)])
def test_the_provider_can_lower_a_capture_and_never_raise_it(at_provider, captured):
    shop = Shop()
    shop.read(captured=at_provider)
    assert shop.state.balance.captured == captured


def test_a_success_after_the_release_is_recorded_and_raised(shop):
    shop.answer(Refusal(code="declined"))
    shop.read(shop.receipt())
    shop.expect("PaymentRead", "RefundExecuted", ("DiscrepancyRaised", {"kind": "late_success"}))
    assert (shop.verdict.status, shop.balance) == ("succeeded", PAID)


def test_a_late_success_stops_the_retry(shop):
    shop.answer(Refusal(code="declined"))
    shop.sign("retry")
    shop.read(shop.receipt())
    shop.claim(leg=2)
    shop.expect(("RefundFailed", {"code": "already_refunded"}))
    assert (shop.verdict.status, shop.refund.queue, shop.balance) == ("succeeded", None, PAID)


def test_our_metadata_on_an_unknown_refund_sends_the_orders_refunds_to_a_person():
    shop = Shop()
    shop.propose()
    shop.read(dashboard_refund(100, ledger_id="shop", leg_id="rf_lost-1"))
    shop.expect(
        "PaymentRead",
        "ExternalRefundObserved",
        ("DiscrepancyRaised", {"kind": "unrecognised_refund"}),
        "RefundRecalled",
    )
    assert (shop.verdict.status, shop.refund.queue) == ("awaiting_review", "review")
    assert "unrecognised_refund" in shop.propose(items=[], shipping=True).reasons


def test_an_unrecognised_refund_halts_a_leg_that_may_have_been_sent(shop):
    shop.read(dashboard_refund(100, ledger_id="shop"))
    shop.advance()
    assert (shop.leg().halted, shop.refund.queue, shop.state.balance.held) == (True, "stuck", 2160)


def test_goods_that_came_back_are_not_asked_for_again_after_a_recall():
    shop = Shop(review={"expire_hours": 1})
    shop.propose(reason="unwanted", items=items(mug=1))
    shop.sign("receive")
    shop.read(dashboard_refund(100, ledger_id="shop"))
    shop.wait(hours=2)
    shop.advance()
    shop.sign("approve")
    shop.expect("CommandAccepted", "RefundApproved")


def test_another_ledgers_refund_is_an_ordinary_outside_one():
    shop = Shop()
    shop.read(dashboard_refund(100, ledger_id="other"))
    shop.expect("PaymentRead", "ExternalRefundObserved")


@pytest.mark.parametrize(("currency", "code"), [(None, "payment_not_found"), ("EUR", "currency_mismatch")])
def test_a_wrong_payment_fails_only_a_leg_that_was_never_claimed(shop, currency, code):
    unclaimed = shop.propose(items=[], shipping=True)
    shop.read(currency=currency)
    shop.expect(("RefundFailed", {"refund_id": unclaimed.refund_id, "code": code}))
    assert shop.balance == HELD
