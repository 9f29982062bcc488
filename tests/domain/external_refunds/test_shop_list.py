"""What the shop's next export says about refunds that no reading of a provider could confirm."""

from datetime import timedelta
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.domain.payments.sending import caution
from tests.domain.harness import NOW, Shop
from tests.domain.samples import dashboard_refund, gift_card, items, line, order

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
def test_a_payout_by_hand_and_an_entry_of_its_amount_are_a_doubt(paid, export):
    paid.record(export)
    assert paid.had == (2000, 2000)
    paid.record(export)
    paid.expect()
    assert paid.balance == (0, 2000, 8000)
    assert paid.propose(items=items(jug=1)).reasons == ["in_doubt"]


@pytest.mark.parametrize("clue", ["reference", "ledger_refund_id"])
def test_a_payout_that_the_shop_names_is_no_guess(paid, clue):
    paid.record(listing({"amount": 2000, clue: {"reference": "bank-7"}.get(clue, paid.refund_id)}))
    assert (paid.balance, paid.propose(items=items(jug=1)).tier) == ((0, 2000, 8000), "auto")


@pytest.mark.parametrize(
    ("other", "had"),
    [
        ({"at": NOW - timedelta(hours=1)}, (4000, 0)),
        ({"at": NOW - timedelta(minutes=4)}, (2000, 2000)),
        ({"amount": 1999}, (2000, 1999)),
        ({"status": "pending", "at": NOW - timedelta(hours=1)}, (2000, 2000)),
        ({"status": "failed"}, (2000, 0)),
    ],
)
def test_only_a_date_well_before_the_payment_proves_that_a_paid_entry_is_another(paid, other, had):
    paid.record(listing({"amount": 2000} | other))
    assert paid.had == had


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


def test_a_refund_that_the_shop_paid_during_its_review_is_not_paid_again():
    shop = Shop(BY_HAND)
    shop.record(listing({"amount": 2000, "ledger_refund_id": shop.propose(reason="checked").refund_id}))
    assert shop.sign("approve") == "already_refunded"


def test_a_total_may_include_both_ours_and_a_dashboard_refund():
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


def test_a_total_that_may_hold_our_failed_refund_is_a_doubt(paid):
    paid.record(totalling(2000))
    paid.sign("reverse")
    for total in (0, 2000):
        paid.record(totalling(total))
    assert paid.had == (0, 2000)


def test_an_order_whose_total_a_person_struck_out_stays_with_people():
    shop = Shop(totalling(2000))
    shop.propose()
    shop.rule("total:2000", "never_paid")
    assert (shop.had, shop.propose(items=items(jug=1)).reasons) == ((0, 0), ["order_history"])


def test_a_deletion_counts_once_when_each_version_has_both_a_list_and_a_total():
    shop = Shop(totalling(2160, listing({"amount": 2160})))
    shop.wait(days=1)
    shop.record(totalling(2000, listing({"reference": "b", "amount": 2000, "at": shop.now})))
    assert shop.had == (2000, 2160)


def test_a_number_that_the_shop_used_before_our_send_is_no_proof():
    shop = Shop()
    shop.propose()
    shop.claim()
    shop.answer(shop.receipt(reference="7"))
    shop.record(order(refunds=[{"reference": "7", "amount": 2160, "at": NOW - timedelta(days=5)}]))
    assert shop.had == (4320, 0)


def test_a_list_draws_on_several_totals():
    shop = Shop(totalling(700))
    shop.record(totalling(1200))
    shop.record(listing({"amount": 300}, {"amount": 200}, {"amount": 700}))
    assert shop.balance == (0, 1200, 8800)


def test_an_old_total_does_not_become_a_later_refund_of_the_same_amount():
    shop = Shop(totalling(2000))
    shop.wait(seconds=1)
    pay_by_hand(shop, reason="goodwill", items=[], amount=2000)
    shop.record(totalling(2000))
    shop.expect()
    assert shop.balance == (0, 4000, 6000)
    shop.record(totalling(4000))
    assert shop.had == (4000, 2000)


def test_a_total_grows_by_ours_and_by_another(paid):
    paid.record(totalling(2500))
    assert paid.had == (2500, 2000)


@pytest.mark.parametrize(("dates", "had"), [({}, (3000, 0)), ({"updated_at": NOW}, (1000, 2000))])
def test_a_lower_total_leaves_the_difference_in_doubt_if_it_is_known_to_be_newer(dates, had):
    shop = Shop(totalling(3000))
    shop.record(totalling(1000) | dates)
    assert shop.had == had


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
    ("statuses", "seen", "via", "had"),
    [
        (["succeeded"], 200, "store_credit", (700, 200)),
        (["succeeded"], 700, "store_credit", (700, 700)),
        (["succeeded"], 200, None, (700, 200)),
        (["succeeded"], 700, None, (700, 0)),
        (["succeeded", "failed"], 200, None, (700, 0)),
        (["succeeded", "failed"], 700, None, (0, 0)),
    ],
)
def test_the_shop_and_a_method_may_both_count_from_one(statuses, seen, via, had):
    shop = Shop(BY_HAND)
    for status in statuses:
        shop.read(dashboard_refund(seen, "1", status), via=via, captured=None)
    shop.record(listing({"reference": "1", "amount": 700}))
    assert shop.had == had


@pytest.mark.parametrize(
    ("versions", "had"),
    [
        ([listing({"amount": 700}), listing()], (0, 700)),
        ([listing(), listing({"amount": 700}), BY_HAND], (700, 0)),
        (
            [listing({"amount": 700}), listing({"amount": 700}, {"amount": 50}), listing({"amount": 700})],
            (700, 50),
        ),
        ([totalling(700), totalling(0), totalling(700), totalling(0)], (0, 1400)),
        ([totalling(300), listing({"amount": 300}, {"amount": 50}), totalling(450)], (450, 0)),
    ],
)
def test_versions_give_the_same_figures_in_any_order(versions, had):
    dated = [data | {"updated_at": NOW - timedelta(hours=9 - hour)} for hour, data in enumerate(versions)]
    for first, *rest in permutations(dated):
        shop = Shop(first)
        for data in rest:
            shop.record(data)
        assert shop.had == had


def test_what_was_struck_out_of_a_total_is_a_doubt_again_when_the_total_rises():
    shop = Shop(totalling(2000))
    shop.propose()
    shop.rule("total:2000", "never_paid")
    shop.record(totalling(2500))
    assert shop.had == (500, 2000)
    shop.rule("total:2000", "never_paid")
    assert shop.had == (500, 2000), "striking it out again says nothing of how much the total really rose"
