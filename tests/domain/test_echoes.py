"""What the shop's next export says about refunds that no reading of a provider could confirm."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.domain.paying import caution
from tests.domain.harness import NOW, Shop
from tests.domain.samples import card, dashboard_refund, gift_card, items, line, order

BY_HAND = order(lines=[line("mug", 2000, 2), line("jug", 2000, 3)], shipping={}, payments=[gift_card(10_000)])


def pay_by_hand(shop, reference="bank-7", **asked):
    if shop.propose(**asked).tier == "review":
        shop.sign("approve")
    shop.advance()
    assert shop.sign("record_payout", reference=reference) is None


def listing(*refunds):
    return BY_HAND | {"refunds": [{"reference": f"shop-{n}"} | each for n, each in enumerate(refunds)]}


def totalling(total, data=BY_HAND):
    return data | {"refunded_total": total}


@pytest.fixture
def paid():
    shop = Shop(BY_HAND)
    pay_by_hand(shop)
    return shop


@pytest.mark.parametrize("export", [listing({"amount": 2000}), totalling(2000)])
def test_a_payout_by_hand_is_matched_by_its_amount_and_a_person_reviews_what_follows(paid, export):
    paid.record(export)
    assert (type(paid.events[-1]).__name__, paid.events[-1].guessed) == ("RefundEchoed", True)
    paid.record(export)
    paid.expect()
    assert paid.balance == (0, 2000, 8000)
    assert paid.propose(items=items(jug=1)).reasons == ["order_history"]


@pytest.mark.parametrize("clue", ["reference", "ledger_refund_id"])
def test_a_payout_that_the_shop_names_is_no_guess(paid, clue):
    paid.record(listing({"amount": 2000, clue: {"reference": "bank-7"}.get(clue, paid.refund_id)}))
    assert (paid.balance, paid.propose(items=items(jug=1)).tier) == ((0, 2000, 8000), "auto")


@pytest.mark.parametrize(
    "other", [{"at": NOW - timedelta(hours=1)}, {"items": items(jug=1)}, {"amount": 1999}]
)
def test_a_refund_from_before_or_for_something_else_is_another_one(paid, other):
    paid.record(listing({"amount": 2000} | other))
    paid.expect("OutsideRefundRecorded")


def test_whoever_is_about_to_pay_by_hand_is_told_that_the_shop_lists_it():
    shop = Shop(BY_HAND)
    shop.propose()
    shop.advance()
    assert caution(shop.state, shop.refund) is None
    shop.record(totalling(2000))
    assert (caution(shop.state, shop.refund).code, shop.balance) == ("listed_by_shop", (2000, 0, 8000))


@pytest.mark.parametrize("exports", [["total"], ["list"], ["named"], ["total", "list"]])
def test_a_listed_payout_that_is_then_cancelled_counts_by_itself(exports):
    shop = Shop(BY_HAND)
    named = listing({"amount": 2000, "ledger_refund_id": shop.propose().refund_id})
    shop.advance()
    files = [
        {"total": totalling(2000), "list": listing({"amount": 2000}), "named": named}[e] for e in exports
    ]
    for data in files:
        shop.record(data)
    shop.sign("cancel")
    assert shop.balance == (0, 2000, 8000)
    shop.record(files[-1])
    shop.expect()


@pytest.mark.parametrize("at_once", [True, False])
def test_a_staff_refund_of_the_same_amount_counts_once_the_shop_names_ours(paid, at_once):
    if not at_once:
        paid.record(listing({"amount": 2000}))
    paid.record(listing({"amount": 2000}, {"amount": 2000, "ledger_refund_id": paid.refund_id}))
    assert paid.balance == (0, 4000, 6000)


def test_what_a_named_refund_has_beyond_ours_counts(paid):
    for _ in range(2):
        paid.record(listing({"amount": 5000, "ledger_refund_id": paid.refund_id}) | {"refunded_total": 5000})
        assert paid.balance == (0, 5000, 5000)


def test_a_correction_of_what_the_shop_listed_counts(paid):
    for amount in (2000, 5000, 3000, 2000):
        data = listing({"amount": amount, "ledger_refund_id": paid.refund_id})
        paid.record(data)
        assert paid.state.balance.refunded == amount
        paid.record(data)
        paid.expect()


def test_a_match_by_amount_ends_when_the_shop_names_other_lines(paid):
    paid.record(listing({"amount": 2000}))
    paid.record(listing({"amount": 2000, "items": items(jug=1)}))
    assert paid.balance == (0, 4000, 6000)


def test_a_refund_that_the_shop_paid_during_its_review_is_not_paid_again():
    shop = Shop(BY_HAND)
    shop.record(listing({"amount": 2000, "ledger_refund_id": shop.propose(reason="checked").refund_id}))
    assert shop.sign("approve") == "already_refunded"


def test_beside_another_method_a_match_with_a_stripe_refund_is_a_guess_too():
    data = BY_HAND | {"payments": [card(5000), gift_card(5000)]}
    shop = Shop(data)
    shop.propose()
    shop.pay()
    shop.record(data | {"refunds": [{"reference": "shop-1", "amount": 2000}]})
    assert shop.propose(items=items(jug=1)).reasons == ["order_history"]


def test_a_dashboard_refund_replaces_a_total_that_was_partly_taken_for_ours():
    shop = Shop()
    shop.propose(items=[], shipping=True)
    shop.pay()
    shop.record(totalling(2160, order()))
    shop.read(shop.receipt(), dashboard_refund(2160, created_at=NOW))
    shop.record(totalling(2660, order()))
    assert shop.balance == (0, 2660, 2160)


def test_the_same_total_again_does_not_revive_a_refund_that_failed():
    shop = Shop(totalling(2160, order()))
    shop.read(dashboard_refund(2160))
    shop.read(dashboard_refund(2160, status="failed"))
    shop.record(totalling(2160, order()))
    assert shop.balance == (0, 0, 4820)


def test_a_total_that_falls_with_our_failure_and_rises_again_is_another_refund(paid):
    paid.record(totalling(2000))
    paid.sign("reverse")
    for total in (0, 2000):
        paid.record(totalling(total))
    assert paid.balance == (0, 2000, 8000)


def test_a_list_draws_on_several_totals():
    shop = Shop(totalling(700))
    shop.record(totalling(1200))
    shop.record(listing({"amount": 300}, {"amount": 200}, {"amount": 700}))
    assert shop.balance == (0, 1200, 8800)


def test_an_old_total_does_not_become_a_later_refund_of_the_same_amount():
    shop = Shop(totalling(2000))
    pay_by_hand(shop, reason="goodwill", items=[], amount=2000)
    shop.record(totalling(2000))
    shop.expect()
    assert shop.balance == (0, 4000, 6000)
    shop.record(totalling(4000))
    shop.expect("RefundTotalReported", "RefundEchoed")


def test_a_total_grows_by_ours_and_by_another(paid):
    paid.record(totalling(2500))
    paid.expect("RefundTotalReported", "RefundEchoed", "OutsideRefundRecorded")
    assert paid.balance == (0, 2500, 7500)


def test_a_total_that_falls_undoes_nothing():
    shop = Shop(totalling(3000))
    shop.record(totalling(1000))
    assert shop.balance == (0, 3000, 7000)


def test_a_total_includes_what_was_seen_at_the_provider():
    shop = Shop()
    shop.read(dashboard_refund(1000))
    for _ in range(2):
        shop.record(totalling(1000, order()))
    assert shop.balance == (0, 1000, 3820)


def test_a_refund_made_after_a_total_is_not_part_of_it():
    shop = Shop(totalling(1000))
    shop.wait(days=2)
    shop.record(listing({"amount": 1000, "at": NOW + timedelta(days=1)}))
    assert shop.balance == (0, 2000, 8000)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["ours", "theirs"]), st.sampled_from([100, 200, 300, 700]), st.booleans()),
        min_size=1,
        max_size=6,
    )
)
def test_each_refund_counts_once_whichever_kind_of_export_follows_it(story):
    shop, made = Shop(BY_HAND), []
    for number, (who, amount, as_total) in enumerate(story):
        shop.wait(hours=1)
        if who == "ours":
            pay_by_hand(shop, f"bank-{number}", reason="goodwill", items=[], amount=amount, additional=True)
        made.append({"amount": amount, "at": shop.now})
        total = sum(refund["amount"] for refund in made)
        shop.record(totalling(total) if as_total else listing(*made))
        assert shop.state.balance.refunded == total


@pytest.mark.parametrize(
    ("statuses", "seen", "via", "refunded"),
    [
        (["succeeded"], 200, "store_credit", 900),
        (["succeeded"], 700, "store_credit", 1400),
        (["succeeded"], 200, None, 900),
        (["succeeded"], 700, None, 700),
        (["succeeded", "failed"], 200, None, 700),
        (["succeeded", "failed"], 700, None, 0),
    ],
)
def test_the_shop_and_a_method_may_both_count_from_one(statuses, seen, via, refunded):
    shop = Shop(BY_HAND)
    for status in statuses:
        shop.read(dashboard_refund(seen, "1", status), via=via, captured=None)
    shop.record(listing({"reference": "1", "amount": 700}))
    assert shop.state.balance.refunded == refunded
