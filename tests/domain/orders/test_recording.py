import pytest

from ledger.domain.common.errors import BadInput
from tests.domain.harness import Shop
from tests.domain.samples import card, line, mugs, order


def with_a_hold():
    shop = Shop()
    shop.propose(reason="checked")
    return shop


def test_an_identical_order_changes_nothing():
    data = order(refunds=[{"reference": "r1", "amount": 100}])
    shop = Shop(data)
    shop.expect("OrderRecorded", "ShopRefundsListed")
    shop.record(data)
    shop.expect()


def test_terms_can_change_until_the_first_hold():
    shop = Shop()
    shop.propose(amount=9999)
    shop.record(order(lines=mugs(unit_price=1000)))
    assert shop.propose().amount == 1160


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"lines": mugs(unit_price=2001)}, "lines.0.unit_price"),
        ({"lines": mugs(quantity=3)}, "lines.0.quantity"),
        ({"lines": mugs(discount=1)}, "lines.0.discount"),
        ({"lines": mugs(tax=0)}, "lines.0.tax"),
        ({"lines": mugs(line_id="cup")}, "lines"),
        ({"discount": 1}, "discount"),
        ({"shipping": {"price": 501}}, "shipping"),
        ({"tax_included": True}, "tax_included"),
        ({"currency": "EUR"}, "currency"),
        ({"customer_id": "bob"}, "customer_id"),
        ({"payments": [card(4820, "pi_2")]}, "payments"),
        ({"payments": [card(4820) | {"provider": "cash"}]}, "payments"),
    ],
)
def test_what_a_refund_has_drawn_on_is_frozen(change, named):
    shop = Shop()
    shop.propose(shipping=True)
    with pytest.raises(BadInput, match=f"^{named}: "):
        shop.record(order(**change))


def test_a_refund_that_was_rejected_freezes_no_price():
    shop = with_a_hold()
    shop.sign("reject")
    shop.record(order(lines=mugs(unit_price=1000)))
    shop.expect("OrderRecorded")


@pytest.mark.parametrize(
    "change",
    [
        {"status": "cancelled"},
        {"delivered_at": "2026-12-05T00:00:00Z"},
        {"payments": [card(4000)]},
        {"payments": [card(4820), card(100, "pi_2")]},
        {"lines": mugs(name="Large mug")},
    ],
)
def test_status_dates_and_captures_can_still_change(change):
    shop = with_a_hold()
    shop.record(order(**change))
    shop.expect("OrderRecorded")


def test_a_capture_that_falls_below_the_holds_is_raised_for_finance():
    shop = with_a_hold()
    shop.record(order(payments=[card(2159)]))
    shop.expect("OrderRecorded", ("DiscrepancyRaised", {"kind": "overdrawn"}))


def test_an_outside_refund_follows_a_change_of_lines():
    refunds = [{"reference": "r1", "amount": 482}]
    shop = Shop(order(refunds=refunds))
    shop.record(order(lines=[line("hat", 4320)], refunds=refunds))
    shop.expect("OrderRecorded")
    assert {part: left.money for part, left in shop.state.left.items()} == {
        "line:hat": 3888,
        "shipping": 450,
        "surplus": 0,
    }
