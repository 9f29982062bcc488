from datetime import timedelta

import pytest

from ledger.domain.orders.provider import NoAnswer, Refusal
from tests.domain.harness import Shop
from tests.domain.samples import dashboard_refund, gift_card, items, line, order, order_of, split_order

HELD, PAID, RELEASED = (2160, 0, 2660), (0, 2160, 2660), (0, 0, 4820)


def answered(answer, **rules):
    shop = Shop(**rules)
    shop.propose()
    shop.claim()
    shop.answer(answer)
    return shop


@pytest.fixture
def failed():
    return answered(Refusal(code="declined"))


@pytest.fixture
def unknown():
    return answered(NoAnswer(code="timeout"))


@pytest.fixture
def by_hand():
    shop = Shop(order(payments=[gift_card(4820)]))
    shop.propose()
    shop.advance()
    return shop


def test_a_manual_payout_is_recorded_once_with_its_reference(by_hand):
    assert by_hand.sign("record_payout") == "incomplete"
    assert by_hand.sign("record_payout", role="reviewer", reference="bank-7") is None
    assert by_hand.sign("record_payout", reference="bank-8") == "wrong_status"
    assert (by_hand.balance, by_hand.verdict.legs[0].reference) == (PAID, "bank-7")


def test_a_payout_made_just_before_a_cancellation_is_recorded_and_raised(by_hand):
    assert (by_hand.sign("cancel"), by_hand.balance) == (None, RELEASED)
    by_hand.sign("record_payout", reference="bank-7")
    by_hand.expect("CommandAccepted", "RefundExecuted", ("DiscrepancyRaised", {"kind": "late_success"}))
    assert by_hand.balance == PAID


def test_a_person_can_reverse_a_manual_payout(by_hand):
    by_hand.sign("record_payout", reference="bank-7")
    by_hand.sign("reverse")
    assert (by_hand.verdict.status, by_hand.refund.queue, by_hand.balance) == ("reversed", "owed", RELEASED)


def test_only_the_provider_can_reverse_what_it_paid(unknown):
    unknown.read(unknown.receipt())
    assert unknown.sign("reverse") == "provider_decides"


def test_a_retry_holds_the_money_again_under_a_new_key(failed):
    failed.sign("retry", role="reviewer")
    assert (failed.balance, failed.sign("retry")) == (HELD, "wrong_status")
    failed.pay(leg=2)
    assert failed.leg(1).instruction.key != failed.leg(2).instruction.key
    assert (failed.verdict.status, len(failed.verdict.legs), failed.balance) == ("succeeded", 1, PAID)


def test_a_retry_pays_only_the_leg_that_failed():
    shop = Shop(split_order())
    shop.propose(items=items(coat=1))
    shop.pay(leg=1)
    shop.claim(leg=2)
    shop.answer(Refusal(code="declined"), leg=2)
    shop.sign("retry")
    assert (shop.leg(3).plan.payment, shop.balance) == ("pi_2", (2000, 7000, 0))


def test_a_retry_is_refused_when_its_money_has_gone_to_another_refund(failed):
    first = failed.refund_id
    failed.propose(items=items(mug=2))
    assert failed.sign("retry", first) == "exceeds_refundable"


def test_a_lower_figure_in_a_retry_does_not_get_round_the_reviewers_limit():
    shop = answered(Refusal(code="declined"), review={"limits": {"reviewer": {"USD": 10}}})
    assert shop.sign("retry", role="reviewer", approved=1) == "over_reviewer_limit"


def test_a_retry_paid_in_the_dashboard_counts_once(failed):
    failed.sign("retry", manual=True)
    failed.advance()
    failed.read(dashboard_refund(2160))
    failed.sign("record_payout", reference="re_dashboard")
    failed.read(dashboard_refund(2160))
    assert (failed.verdict.status, failed.balance) == ("succeeded", PAID)


def test_closing_takes_a_failed_refund_out_of_the_queue(failed):
    failed.sign("resolve", outcome="closed")
    assert (failed.verdict.status, failed.refund.queue, failed.sign("retry")) == (
        "failed",
        None,
        "wrong_status",
    )


def test_an_unknown_leg_gets_no_new_key_and_cannot_be_closed(unknown):
    assert (unknown.sign("retry"), unknown.sign("resolve", outcome="closed")) == ("wrong_status",) * 2


def test_calling_a_leg_unpaid_needs_24_hours_and_a_fresh_reading(unknown):
    unknown.wait(hours=23, minutes=59)
    assert unknown.sign("resolve", outcome="unpaid") == "too_early"
    unknown.wait(minutes=1)
    assert unknown.sign("resolve", outcome="unpaid") is None
    unknown.read(started_at=unknown.now - timedelta(seconds=1))
    assert unknown.balance == HELD
    unknown.read()
    unknown.expect("PaymentRead", ("RefundFailed", {"code": "called_unpaid"}))
    assert (unknown.refund.queue, unknown.balance) == ("owed", RELEASED)


def test_the_fresh_reading_overrules_the_person(unknown):
    unknown.wait(hours=24)
    unknown.sign("resolve", outcome="unpaid")
    unknown.read(unknown.receipt())
    unknown.expect("PaymentRead", "RefundExecuted")


def test_calling_a_leg_paid_counts_once_when_the_provider_confirms_it(unknown):
    unknown.sign("resolve", outcome="paid", reference=unknown.receipt().reference)
    unknown.read(unknown.receipt())
    assert (unknown.verdict.status, unknown.balance) == ("succeeded", PAID)


def test_one_providers_refund_cannot_settle_two_legs(unknown):
    first = unknown.refund_id
    unknown.propose(items=[], shipping=True)
    unknown.pay()
    taken = unknown.receipt().reference
    assert unknown.sign("resolve", first, outcome="paid", reference=taken) == "reference_taken"


def test_the_other_legs_of_a_cancelled_refund_do_not_look_approved_when_one_was_paid():
    shop = Shop(order(payments=[gift_card(2000), gift_card(2820) | {"reference": "gc_2"}]))
    shop.propose()
    shop.advance()
    shop.sign("cancel")
    shop.sign("record_payout", leg_id=shop.leg(1).plan.leg_id, reference="bank-7")
    assert [leg.status for leg in shop.verdict.legs] == ["succeeded", "cancelled"]


def test_a_retry_is_refused_once_a_new_proposal_has_replaced_the_refund():
    shop = answered(Refusal(code="declined"))
    first = shop.refund_id
    shop.propose()
    shop.sign("approve")
    shop.pay()

    assert shop.sign("retry", first) == "answer_needed"


def test_a_retry_takes_the_tax_that_is_left():
    shop = Shop(order_of(line("mug", 100, 3, tax=50), paid=300, tax_included=True))
    first = shop.propose().refund_id
    shop.claim()
    shop.answer(Refusal(code="declined"))
    shop.rule(shop.propose(items=items(mug=2)).refund_id, "separate", refund_id=first)

    assert shop.sign("retry", first) is None
    assert (shop.state.left["line:mug"].money, shop.state.left["line:mug"].tax) == (0, 0)


def test_the_providers_word_replaces_a_persons_reversal():
    shop = answered(NoAnswer(code="timeout"))
    shop.sign("resolve", outcome="paid", reference=shop.receipt().reference)
    shop.sign("reverse")

    shop.read(shop.receipt())

    assert shop.balance == PAID


def test_a_leg_paid_by_hand_that_the_provider_also_paid_counts_twice_and_tells_finance():
    shop = answered(NoAnswer(code="timeout"))
    shop.sign("resolve", outcome="paid", reference="wire-7")

    shop.read(shop.receipt())

    assert shop.state.balance.refunded == 4320
    assert [raised.kind for raised in shop.state.discrepancies.values()] == ["unrecognised_refund"]


def test_a_receipt_for_another_amount_tells_finance():
    shop = answered(NoAnswer(code="timeout"))

    shop.answer(shop.receipt(amount=4000))

    shop.expect("RefundExecuted", ("DiscrepancyRaised", {"kind": "different_amount"}))


def test_a_payment_that_cannot_be_found_is_no_proof_that_a_leg_is_unpaid():
    shop = answered(NoAnswer(code="timeout"))
    shop.wait(hours=25)
    shop.sign("resolve", outcome="unpaid")

    shop.read(currency=None)

    assert shop.balance == HELD


def test_a_late_receipt_of_a_failure_does_not_reopen_a_closed_case():
    shop = answered(Refusal(code="declined"))
    shop.sign("resolve", outcome="closed")

    shop.read(shop.receipt("failed"))

    assert shop.refund.queue is None
