import pytest

from tests.domain.harness import Shop
from tests.domain.samples import dashboard_refund, items, line, order, order_of, split_order


def reporting(amount, data=None, **fields):
    return (data or order()) | {"refunds": [{"reference": "shop-1", "amount": amount} | fields]}


def test_an_outside_refund_takes_the_items_that_it_names():
    shop = Shop(reporting(2160, items=items(mug=1)))
    assert (shop.balance, shop.state.left["line:mug"][:3]) == ((0, 2160, 2660), (1, 2160, 160))
    assert shop.propose(items=items(mug=2)).reasons == ["already_refunded"]


def test_an_outside_refund_with_no_items_is_spread():
    assert [left.money for left in Shop(reporting(482)).state.left.values()] == [3888, 450, 0]


@pytest.mark.parametrize(("fields", "left"), [({"payment": "pi_2"}, [7000, 500]), ({}, [5500, 2000])])
def test_an_outside_refund_comes_from_the_payment_it_names_or_else_the_first(fields, left):
    shop = Shop(reporting(1500, split_order(), **fields))
    assert [payment.left for payment in shop.state.payments.values()] == left


def test_an_outside_refund_that_overdraws_is_recorded_and_raised_once():
    shop = Shop(reporting(4821))
    shop.expect("OrderRecorded", "ShopRefundsListed", ("DiscrepancyRaised", {"kind": "overdrawn"}))
    assert shop.balance == (0, 4821, 0)
    shop.record(reporting(4821))
    shop.expect()


def test_an_outside_refund_of_held_items_stops_the_ledgers_own():
    shop = Shop()
    shop.propose(items=items(mug=2))
    shop.record(reporting(100, items=items(mug=2)))
    shop.expect("ShopRefundsListed", "DiscrepancyRaised")
    shop.claim()
    shop.expect(("RefundFailed", {"code": "exceeds_refundable"}))


def test_a_corrected_report_replaces_the_first():
    shop = Shop(reporting(1000))
    shop.record(reporting(100))
    assert shop.balance == (0, 100, 4720)


def test_a_version_with_no_list_says_nothing_about_refunds():
    shop = Shop(reporting(1000))
    shop.record(order())
    assert shop.balance == (0, 1000, 3820)


@pytest.mark.parametrize(
    ("clue", "in_doubt"),
    [({"reference": "re_dashboard"}, 0), ({"provider_reference": "re_dashboard"}, 0), ({}, 1000)],
)
@pytest.mark.parametrize("shop_first", [True, False])
def test_a_refund_that_both_the_shop_and_the_provider_list_counts_once(clue, in_doubt, shop_first):
    data = reporting(1000, **clue)
    shop = Shop(data if shop_first else order())
    for _ in range(2):
        shop.read(dashboard_refund(1000))
        shop.record(data)
    assert shop.had == (1000, in_doubt)


def test_two_refunds_of_one_amount_are_two():
    shop = Shop(reporting(1000))
    shop.read(dashboard_refund(1000, "re_1"), dashboard_refund(1000, "re_2"))
    assert shop.balance == (0, 2000, 2820)


@pytest.mark.parametrize("known_by", ["reference", "ledger_refund_id", "amount"])
def test_a_refund_that_the_ledger_paid_is_not_counted_again(known_by):
    shop = Shop()
    shop.propose()
    shop.pay()
    clues = {"reference": shop.receipt().reference, "ledger_refund_id": shop.refund_id, "amount": 2160}
    data = reporting(**{"amount": 2160, known_by: clues[known_by]})
    shop.record(data)
    assert shop.had == (2160, 2160 if known_by == "amount" else 0)
    shop.record(data)
    shop.expect()
    assert shop.balance == (0, 2160, 2660)


def test_one_paid_refund_explains_only_one_report():
    shop = Shop()
    shop.propose()
    shop.pay()
    shop.record(order(refunds=[{"reference": name, "amount": 2160} for name in ("a", "b")]))
    assert shop.had == (4320, 2160)


def test_a_refund_that_was_not_sent_explains_no_report_by_its_amount():
    shop = Shop()
    shop.propose()
    shop.record(reporting(2160))
    assert shop.had == (2160, 0)


@pytest.mark.parametrize("reported_before_the_release", [False, True])
def test_a_report_counts_when_the_refund_that_it_names_was_released_unpaid(reported_before_the_release):
    shop = Shop()
    data = reporting(2160, ledger_refund_id=shop.propose(reason="checked").refund_id)
    shop.record(data if reported_before_the_release else order())
    shop.sign("reject")
    shop.record(data)
    assert shop.balance == (0, 2160, 2660)


def test_a_refund_of_two_legs_that_the_shop_lists_as_one_sum_is_not_counted_again():
    shop = Shop(split_order())
    shop.propose(items=items(coat=1))
    shop.pay(leg=1)
    shop.pay(leg=2)
    shop.record(reporting(9000, split_order(), ledger_refund_id=shop.refund_id))
    assert shop.had == (9000, 0)


def test_a_refund_on_an_order_with_no_payment_is_raised():
    shop = Shop(reporting(100, order(payments=[])))
    shop.expect("OrderRecorded", "ShopRefundsListed", ("DiscrepancyRaised", {"kind": "overdrawn"}))


@pytest.mark.parametrize(
    ("other", "had"), [({"at": "2026-12-08T00:00:00Z"}, (4000, 0)), ({"items": items(jug=1)}, (2000, 2000))]
)
def test_an_earlier_date_proves_another_refund_and_other_lines_do_not(other, had):
    data = order_of(line("mug", 2000), line("jug", 2000), paid=4000)
    shop = Shop(data)
    shop.propose()
    shop.pay()
    shop.record(reporting(2000, data, **other))
    assert shop.had == had


def test_a_sum_from_elsewhere_takes_only_what_the_ledger_left():
    shop = Shop()
    shop.propose(items=items(mug=2))
    shop.pay()
    shop.read(shop.receipt(), dashboard_refund(500))
    assert ([left.money for left in shop.state.left.values()], shop.state.discrepancies) == ([0, 0, 0], {})
