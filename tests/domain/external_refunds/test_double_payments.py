"""Sequences in which staff, the shop or an agent could get a customer paid twice, or not at all.

They use the built-in policy. The ledger's refund is one damaged mug of 21.60, on an order of 48.20.
Those that turn on a shop's or Stripe's own format are in `tests/shops` and `tests/payments`.
"""

import pytest

from ledger.domain.orders.provider import Refusal
from ledger.domain.payments.sending import caution
from ledger.domain.streams.administration import resume
from tests.domain.samples import (
    card,
    dashboard_refund,
    dispute,
    gift_card,
    items,
    line,
    mugs,
    order,
    order_of,
)
from tests.domain.terms.shops import ShopWith

PENDING = order(status="pending", delivered_at=None)
CANCELLATION = {"reason": "cancellation", "items": items(mug=2)}


class BuiltIn(ShopWith):
    def lists(self, *entries, data=None):
        self.wait(hours=1)
        refunds = [
            {"reference": str(number), "amount": 2160} | each for number, each in enumerate(entries, 1)
        ]
        self.record((data or order()) | {"refunds": refunds})

    def raised(self):
        return [each.kind for each in self.state.discrepancies.values()]


@pytest.fixture
def approved():
    shop = BuiltIn()
    assert shop.propose().tier == "auto"
    return shop


@pytest.fixture
def paid(approved):
    approved.pay()
    return approved


@pytest.fixture(params=["refused", "came back"])
def failed(request, approved):
    if request.param == "refused":
        approved.claim()
        approved.answer(Refusal(code="charge_not_refundable"))
    else:
        approved.pay()
        approved.wait(days=1)
        approved.read(approved.receipt("failed"))
    assert approved.refund.queue == "owed"
    approved.wait(hours=1)
    return approved


# Too much is paid


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_failed_refund_that_staff_paid_and_noted_is_not_owed_or_retried(failed, is_dated):
    failed.lists({"ledger_refund_id": failed.refund_id, "at": failed.now if is_dated else None})

    assert (failed.had, failed.refund.queue, failed.verdict.paid_elsewhere) == ((2160, 0), None, True)
    assert failed.raised() == (["paid_by_the_shop"] if failed.leg().receipt and not is_dated else [])
    assert failed.sign("retry") == "already_refunded"
    assert failed.propose(items=items(mug=2), shipping=True).reasons == ["already_refunded"]


def test_it_is_owed_again_if_that_entry_was_never_paid(failed):
    failed.lists({"ledger_refund_id": failed.refund_id})
    failed.rule("shop:1", "never_paid")

    failed.expect("CommandAccepted", "DoubtAnswered", "RefundOwedAgain")
    assert (failed.had, failed.sign("retry")) == ((0, 0), None)


def test_an_entry_for_part_of_a_failed_refund_leaves_it_owed_and_stops_a_retry(failed):
    failed.lists({"ledger_refund_id": failed.refund_id, "amount": 1000})
    assert (failed.refund.queue, failed.sign("retry")) == ("owed", "already_refunded")


def test_a_wrong_note_is_put_right_by_a_person(failed):
    failed.lists({"ledger_refund_id": failed.refund_id})
    failed.rule("shop:1", "separate")
    assert (failed.had, failed.sign("retry")) == ((2160, 0), None)


def test_a_refund_that_staff_paid_during_a_pause_is_never_sent(approved):
    approved.pause()
    approved.lists({"ledger_refund_id": approved.refund_id})
    approved.administer(resume(approved.admin, approved.now))

    approved.claim()

    approved.expect(("RefundFailed", {"code": "already_refunded"}), "RefundPaidElsewhere")
    assert (approved.balance, approved.refund.queue) == ((0, 2160, 2660), None)
    assert approved.verdict.message == "Our team has paid your refund of $21.60 another way."


@pytest.mark.parametrize(("answer", "refusal"), [("paid_refund", "already_refunded"), ("separate", None)])
def test_a_retry_after_a_dashboard_refund_asks_whether_that_was_it(failed, answer, refusal):
    failed.read(dashboard_refund(2160))
    assert failed.sign("retry") == "answer_needed"
    assert "stripe:re_dashboard ($21.60)" in failed.events[0].message

    failed.rule("stripe:re_dashboard", answer)

    assert failed.sign("retry") == refusal
    if refusal is None:
        failed.claim(leg=2)
        failed.expect("PayoutClaimed")


@pytest.mark.parametrize(("answer", "refusal"), [("paid_refund", "already_refunded"), ("separate", None)])
def test_so_does_a_retry_after_a_later_refund_of_ours(failed, answer, refusal):
    first, goodwill = failed.refund_id, failed.propose(reason="goodwill").refund_id
    failed.sign("approve")
    failed.pay()
    assert failed.sign("retry", first) == "answer_needed"

    failed.rule(goodwill, answer)

    assert failed.sign("retry") == refusal


def test_a_refund_is_owed_again_when_what_paid_it_comes_back(failed):
    failed.read(dashboard_refund(2160))
    failed.rule("stripe:re_dashboard", "paid_refund")
    failed.read(dashboard_refund(2160, status="failed"))
    assert (failed.had, failed.refund.queue) == ((0, 0), "owed")


def test_cash_of_the_same_amount_is_a_doubt_that_the_next_claim_must_answer(paid):
    paid.wait(days=2)
    paid.lists({"at": paid.now, "items": items(mug=1)})

    assert (paid.propose().reasons, paid.had) == (["in_doubt"], (2160, 2160))
    assert paid.sign("approve") == "answer_needed"
    paid.rule("shop:1", "separate")
    assert paid.sign("approve") == "exceeds_refundable"
    paid.rule("shop:1", "same")
    assert (paid.had, paid.sign("approve")) == ((2160, 0), None)


def test_an_approval_that_fits_even_if_every_doubt_is_real_needs_no_answer(paid):
    paid.lists({})
    assert (paid.propose(items=[], shipping=True).reasons, paid.sign("approve")) == (["in_doubt"], None)


def test_a_total_that_may_or_may_not_include_ours_shows_both_figures():
    data = order(payments=[gift_card(4820)])
    shop = BuiltIn(data)
    shop.propose(amount=1000)
    shop.advance()
    shop.sign("record_payout", reference="payout-1")
    shop.wait(days=2)
    shop.record(data | {"refunded_total": 1500})

    shop.propose()

    assert shop.had == (1500, 1000)
    assert shop.refund.findings[0].detail == "The customer has had $15.00, and may have had $10.00 more."


@pytest.mark.parametrize("status", ["pending", "cancelled"])
@pytest.mark.parametrize("arrival", [1, -1])
def test_goods_that_left_never_become_cancellable(status, arrival):
    later = PENDING | {"status": status, "updated_at": "2026-12-09T00:00:00Z"}
    first, second = [order(updated_at="2026-12-05T00:00:00Z"), later][::arrival]
    shop = BuiltIn(first)
    shop.record(second)
    assert shop.propose(**CANCELLATION).reasons == ["goods_have_left"]


def test_a_fraud_warning_before_an_auto_send_recalls_it(approved):
    approved.read(fraud_warning=True)
    approved.claim()
    assert (approved.verdict.status, approved.verdict.reasons) == ("awaiting_review", ["fraud_warning"])

    approved.sign("approve")
    approved.claim()
    approved.expect("PayoutClaimed")


@pytest.mark.parametrize("additional", [False, True])
def test_a_cancellation_of_an_order_that_has_since_shipped_is_recalled_whoever_approved_it(additional):
    shop = BuiltIn(PENDING)
    if shop.propose(**CANCELLATION, additional=additional).tier == "review":
        shop.sign("approve")
    shop.record(PENDING | {"status": "shipped"})
    shop.claim()
    assert (shop.verdict.status, shop.verdict.reasons[-1]) == ("awaiting_review", "order_status")


def test_an_exchange_while_the_return_is_on_its_way_recalls_it():
    shop = BuiltIn()
    assert shop.propose(reason="changed_mind").status == "awaiting_return"
    shop.record(order(lines=[*mugs(), line("jug", 2160)]), keep_terms=True)
    shop.sign("receive")
    shop.claim()
    assert (shop.verdict.status, shop.verdict.reasons) == ("awaiting_review", ["order_changed"])


def test_waiting_past_the_window_for_a_turn_to_be_paid_recalls_nothing(approved):
    approved.wait(days=60)
    approved.claim()
    approved.expect("PayoutClaimed")


@pytest.mark.parametrize("payment", [card(4820), gift_card(4820)])
@pytest.mark.parametrize("news", [{"refunds": [{"reference": "1", "amount": 100}]}, {"refunded_total": 100}])
def test_a_send_or_a_payout_by_hand_waits_for_a_person_after_any_new_refund(payment, news):
    shop = BuiltIn(order(payments=[payment]))
    shop.propose()
    shop.record(order(payments=[payment], **news))

    shop.claim()
    shop.expect("RefundRecalled")
    assert shop.refund.findings[-1].detail.endswith("($1.00).")

    shop.sign("approve")
    shop.claim()
    shop.expect("PayoutRequested" if shop.leg().is_manual else "PayoutClaimed")


def test_a_send_whose_outcome_is_unknown_is_not_repeated_after_a_new_refund(approved):
    approved.claim()
    approved.read(dashboard_refund(2160))
    approved.claim()
    approved.expect(("PayoutHalted", {"code": "refunded_since_approval"}))


def test_an_instruction_to_pay_by_hand_carries_a_warning_after_a_new_refund():
    shop = BuiltIn(order(payments=[gift_card(4820)]))
    shop.propose()
    shop.advance()
    shop.lists({"amount": 100}, data=order(payments=[gift_card(4820)]))
    assert caution(shop.state, shop.refund).message == "New since the approval: shop:1 ($1.00)."


def test_an_approval_of_a_page_that_is_out_of_date_is_refused():
    shop = BuiltIn()
    shop.propose(reason="goodwill")
    seen = shop.state.external.revision
    shop.read(dashboard_refund(100))
    assert shop.sign("approve", seen=seen) == "records_changed"
    assert shop.sign("approve", seen=shop.state.external.revision) is None


def test_an_order_that_ships_after_its_cancellation_was_paid_goes_to_finance():
    shop = BuiltIn(PENDING)
    shop.propose(**CANCELLATION)
    shop.pay()
    shop.record(PENDING | {"status": "shipped"})
    assert shop.raised() == ["shipped_after_refund"]


def test_one_reference_cannot_be_recorded_for_two_refunds():
    shop = BuiltIn(order(payments=[{"provider": "paypal", "reference": "PAY-1", "captured": 4820}]))
    refusals = []
    for asked in ({}, {"items": [], "shipping": True}):
        shop.propose(**asked)
        shop.advance()
        refusals.append(shop.sign("record_payout", reference="5TY05013RG002845M"))
    assert refusals == [None, "reference_taken"]


def test_an_entry_that_was_struck_out_while_pending_stops_a_retry_once_it_is_paid(failed):
    entry = {"ledger_refund_id": failed.refund_id, "at": failed.now}
    failed.lists(entry | {"status": "pending"})
    failed.rule("shop:1", "never_paid")
    assert failed.sign("retry") is None

    failed.lists(entry)
    failed.claim(leg=2)

    failed.expect(("RefundFailed", {"code": "already_refunded"}), "RefundPaidElsewhere")


def test_a_dashboard_refund_that_the_shop_lists_with_our_id_stops_the_approval():
    shop = BuiltIn()
    shop.propose(reason="goodwill")
    shop.read(dashboard_refund(2160))
    shop.lists({"ledger_refund_id": shop.refund_id, "provider_reference": "re_dashboard"})
    assert (shop.had, shop.sign("approve")) == ((2160, 0), "already_refunded")


def test_a_retry_that_waits_is_stopped_by_a_later_refund_of_ours(failed):
    first = failed.refund_id
    failed.sign("retry")
    failed.propose(reason="goodwill")
    failed.sign("approve")
    failed.pay()
    failed.refund_id = first
    failed.claim(leg=2)
    failed.expect(("RefundFailed", {"code": "refunded_since_approval"}))


# Too little is left


def test_one_payment_cannot_stand_in_for_two_refunds(failed):
    first = failed.refund_id
    failed.propose(reason="goodwill")
    failed.read(dashboard_refund(2160))
    assert failed.rule("stripe:re_dashboard", "paid_refund", refund_id=first) is None
    assert (
        failed.rule("stripe:re_dashboard", "paid_refund", refund_id=list(failed.state.refunds)[1])
        == "wrong_answer"
    )


def test_finance_is_told_when_what_ended_a_waiting_refund_comes_back():
    shop = BuiltIn()
    shop.propose(reason="goodwill")
    shop.read(dashboard_refund(500, "re_small"), dashboard_refund(2160))
    shop.rule("stripe:re_small", "paid_refund")
    assert shop.verdict.status == "awaiting_review"
    shop.rule("stripe:re_dashboard", "paid_refund")
    assert (shop.verdict.status, shop.verdict.paid_elsewhere) == ("cancelled", True)

    shop.read(dashboard_refund(2160, status="failed"))

    assert (shop.verdict.paid_elsewhere, shop.raised()) == (False, ["unpaid_after_all"])


def test_a_refund_is_owed_again_when_the_entry_that_paid_it_may_be_a_failed_payment(failed):
    failed.read(dashboard_refund(2160))
    failed.lists({"ledger_refund_id": failed.refund_id, "at": failed.now})
    failed.read(dashboard_refund(2160, status="failed"))
    assert (failed.had, failed.refund.queue) == ((0, 2160), "owed")


def test_a_check_stops_a_retry_once_and_not_for_ever(approved):
    approved.read(disputes=[dispute("open")])
    approved.claim()
    approved.read(disputes=[dispute("won")], fraud_warning=True)
    for leg, event in ((2, "RefundFailed"), (3, "PayoutClaimed")):
        assert approved.sign("retry") is None
        approved.claim(leg)
        approved.expect(event)


@pytest.mark.parametrize(
    "versions", [[[{"amount": 4820}], []], [[{"amount": 4820, "status": "unconfirmed"}]]]
)
def test_a_record_that_may_have_paid_nothing_is_reviewed_and_can_be_struck_out(versions):
    shop = BuiltIn()
    for entries in versions:
        shop.lists(*entries)

    assert (shop.propose().reasons, shop.had, shop.sign("approve")) == (
        ["in_doubt"],
        (0, 4820),
        "answer_needed",
    )
    shop.rule("shop:1", "never_paid")
    assert (shop.had, shop.sign("approve")) == ((0, 0), None)


@pytest.mark.parametrize(("answer", "in_doubt"), [("never_paid", 0), ("same", 2160)])
def test_a_second_copy_of_our_refund_can_be_struck_out(paid, answer, in_doubt):
    """If the first is our copy, the note on the second may be wrong."""
    paid.lists({}, {"ledger_refund_id": paid.refund_id})
    assert paid.had == (4320, 0)
    paid.rule("shop:1", answer)
    assert paid.had == (2160, in_doubt)


def test_ours_and_a_dashboard_refund_of_the_same_amount_are_two():
    shop = BuiltIn()
    shop.propose(items=[], shipping=True)
    shop.pay()
    shop.read(shop.receipt(), dashboard_refund(500))
    shop.lists({"amount": 500})
    shop.lists({"amount": 500}, {"amount": 500, "ledger_refund_id": shop.refund_id})
    assert shop.had == (1000, 500)


def test_an_approved_refund_that_staff_paid_at_stripe_counts_once_after_we_cancel_ours(approved):
    approved.read(dashboard_refund(2160))
    approved.lists({"ledger_refund_id": approved.refund_id})
    assert (approved.sign("cancel"), approved.state.balance.refunded) == (None, 2160)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_listed_refund_that_comes_back_is_owed_and_its_entry_is_a_doubt(paid, is_named):
    paid.lists({"ledger_refund_id": paid.refund_id if is_named else None})
    paid.wait(days=3)
    paid.read(paid.receipt("failed"))

    assert (paid.refund.queue, paid.had, paid.sign("retry")) == ("owed", (0, 2160), "answer_needed")
    paid.rule("shop:1", "same")
    assert (paid.had, paid.sign("retry")) == ((0, 0), None)


def test_an_unconfirmed_capture_is_reviewed_until_the_provider_has_been_read():
    shop = BuiltIn(order(payments=[card(4820) | {"capture_unconfirmed": True}]))
    assert shop.quote().reasons == ["fact_missing"]
    shop.read()
    assert shop.propose().tier == "auto"


@pytest.mark.parametrize(("answer", "lost", "tier"), [("never_paid", 0, "auto"), ("separate", 4820, "block")])
def test_a_person_settles_a_prevented_dispute(answer, lost, tier):
    shop = BuiltIn()
    shop.read(disputes=[dispute("prevented")])
    assert (shop.raised(), shop.propose().reasons) == (["dispute_prevented"], ["disputed"])
    shop.rule("dispute:dp_1", answer)
    assert (shop.state.balance.lost, shop.propose().tier) == (lost, tier)


@pytest.mark.parametrize("by_the_ledger", [True, False])
def test_a_second_capture_is_given_back_before_the_goods(by_the_ledger):
    data = order(
        lines=[line("mug", 2000, tax=160)], shipping={"price": 600}, payments=[card(2760), card(2760, "pi_2")]
    )
    shop = BuiltIn(data)
    if by_the_ledger:
        shop.propose(reason="goodwill", items=[], amount=2760)
        assert [(share.part, share.tax, share.overpaid) for share in shop.refund.shares] == [
            ("surplus", 0, True)
        ]
    else:
        shop.lists({"amount": 2760}, data=data)
    assert shop.propose().amount == 2160


# An agent gets round a person


@pytest.mark.parametrize("again", [{"reason": "wrong_item"}, {"shipping": True}, {"amount": 1001}])
def test_the_same_item_again_within_a_day_is_reviewed(again):
    shop = BuiltIn()
    shop.propose(amount=1000 if "amount" in again else None)
    assert shop.propose(**again).reasons == ["repeated_claim"]


def test_the_other_mug_on_another_day_is_not(paid):
    paid.wait(days=1)
    assert paid.propose().tier == "auto"


@pytest.mark.parametrize("first", ["propose", "quote"])
def test_a_threat_follows_the_order_until_a_person_has_weighed_it(first):
    shop = BuiltIn(order_of(line("mug", 1000), line("jug", 1000), line("cup", 1000), paid=3000))
    getattr(shop, first)(customer_message="Refund it or I will do a chargeback.")

    assert shop.propose(reason="wrong_item", items=items(jug=1)).reasons == ["chargeback_threat"]
    shop.sign("approve")
    assert shop.propose(items=items(cup=1)).tier == "auto"


def test_a_review_cannot_be_waited_out():
    shop = BuiltIn()
    shop.propose(reason="goodwill")
    shop.wait(days=5)
    assert shop.propose().reasons == ["repeated_claim"]


@pytest.mark.parametrize("seen_by", ["a reviewer", "nobody", "a quote"])
def test_a_final_sale_item_claimed_again_under_another_reason_is_reviewed(seen_by):
    shop = BuiltIn(order(lines=mugs(final_sale=True)))
    assert (shop.quote if seen_by == "a quote" else shop.propose)(
        assessment={"decision": "approve"}
    ).tier == "block"
    if seen_by == "a reviewer":
        assert shop.sign("reject") is None
    assert shop.propose(reason="wrong_item").tier == "review"


@pytest.mark.parametrize("named", [[], items(sofa=1)])
def test_a_slice_of_a_whole_order_reason_is_blocked(named):
    shop = BuiltIn(order_of(line("sofa", 90_000), paid=90_000, status="pending", delivered_at=None))
    assert shop.propose(reason="cancellation", items=named, amount=5000).reasons == ["whole_order_required"]


def test_the_shipping_of_an_order_that_is_all_final_sale_is_reviewed():
    shop = BuiltIn(order(lines=mugs(final_sale=True), shipping={"price": 4500}, payments=[card(8820)]))
    assert shop.propose(items=[], shipping=True).reasons == ["amount_only"]


@pytest.mark.parametrize("category", ["gift_card", "Gift Cards"])
def test_a_gift_card_is_reviewed(category):
    assert BuiltIn(order(lines=mugs(category=category))).propose().reasons == ["irreversible"]


def test_a_delivery_next_year_does_not_reopen_the_window():
    shop = BuiltIn(order(placed_at="2026-01-01T00:00:00Z", delivered_at="2027-12-10T00:00:00Z"))
    assert shop.propose().reasons == ["date_in_the_future"]


# The answer itself


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"record": "shop:1", "answer": "same", "role": "reviewer"}, "role_insufficient"),
        ({"record": "shop:1"}, "incomplete"),
        ({"record": "shop:2", "answer": "same"}, "no_such_record"),
        ({"record": "shop:1", "answer": "same"}, "which_payment"),
        ({"record": "shop:1", "answer": "same", "same_as": ["stripe:re_other"]}, "which_payment"),
        ({"record": "shop:1", "answer": "paid_refund"}, "wrong_answer"),
        ({"record": "stripe:re_dashboard", "answer": "never_paid"}, "wrong_answer"),
    ],
)
def test_an_answer_that_does_not_fit_changes_nothing(paid, fields, refusal):
    paid.read(paid.receipt(), dashboard_refund(500))
    paid.lists({})
    assert (paid.sign("answer", **fields), paid.had) == (refusal, (2660, 2160))


def test_an_answer_lapses_when_the_shop_changes_the_amount(paid):
    paid.lists({"amount": 100})
    paid.rule("shop:1", "never_paid")
    paid.lists({"amount": 2000})
    assert paid.had == (2160, 2000)
