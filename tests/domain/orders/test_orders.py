import re
from datetime import UTC, datetime

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import parse_order
from tests.domain.samples import card, items, line, mugs, order, order_of


def paid_values(data):
    return [part.paid for part in parse_order(data).parts.values()]


def test_a_line_is_paid_its_price_less_its_discounts_plus_its_tax():
    data = order(lines=[line("a", 1000, 3, discount=1000, tax=150), line("b", 1000, tax=75)], discount=300)
    assert paid_values(data) == [2000 - 200 + 150, 1000 - 100 + 75, 500]


def test_included_tax_is_not_added_again():
    assert paid_values(order(tax_included=True, shipping={"price": 500, "tax": 80})) == [4000, 500]


def test_the_odd_cent_of_an_order_discount_goes_to_the_earlier_line():
    assert paid_values(order_of(line("a", 500), line("b", 500), paid=999, discount=1)) == [499, 500, 0]


def test_a_discount_may_take_the_whole_price():
    assert paid_values(order_of(line("a", 500, discount=500), line("b", 9), paid=0, discount=9)) == [0, 0, 0]


def test_a_line_called_shipping_is_not_the_shipping():
    assert paid_values(order(lines=[line("shipping", 100), line("surplus", 200)])) == [100, 200, 500]


def test_case_and_time_zones_are_normalised():
    record = parse_order(order(currency="usd", status="Delivered", placed_at="2026-12-01T23:00:00-05:00"))
    assert (record.currency, record.status) == ("USD", "delivered")
    assert record.placed_at.isoformat() == datetime(2026, 12, 2, 4, tzinfo=UTC).isoformat()


def test_unknown_fields_are_skipped_and_reported():
    ignored = set()
    record = parse_order(order(gift_wrap=True, lines=mugs(colour="red")), ignored)
    assert record == parse_order(order())
    assert ignored == {"gift_wrap", "colour"}


def test_contact_details_stay_out_of_what_the_stream_keeps():
    record = parse_order(order(email="ann@example.com", postal_code="10001"))
    assert record.contact == {"email": "ann@example.com", "postal_code": "10001"}
    assert record.order == parse_order(order()).order


@pytest.mark.parametrize(
    "field", ["order_id", "customer_id", "currency", "status", "placed_at", "lines", "payments"]
)
def test_a_missing_field_is_named(field):
    with pytest.raises(BadInput, match=f"^{field}: required"):
        parse_order({name: value for name, value in order().items() if name != field})


@pytest.mark.parametrize("value", [-1, 19.99, 2000.5, True, "2000", None, 10**30, float("nan")])
@pytest.mark.parametrize("field", ["unit_price", "quantity", "discount", "tax"])
def test_a_lines_numbers_are_whole_and_in_range(field, value):
    with pytest.raises(BadInput, match=rf"^lines\.0\.{field}: "):
        parse_order(order(lines=mugs(**{field: value})))


REFUND = {"reference": "r1", "amount": 100}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"order_id": ""}, "order_id"),
        ({"order_id": "10\x0001"}, "order_id"),
        ({"order_id": "1001\n"}, "order_id"),
        ({"order_id": "\ud800"}, "order_id"),
        ({"customer_id": "a" * 201}, "customer_id"),
        ({"currency": "DOLLARS"}, "currency"),
        ({"status": "lost"}, "status"),
        ({"placed_at": "2026-12-01T10:00:00"}, "placed_at: has no time zone"),
        ({"placed_at": 20261201}, "placed_at"),
        ({"delivered_at": "9999-12-31T23:59:59-12:00"}, "delivered_at"),
        ({"fraud_signal": "no"}, "fraud_signal"),
        ({"lines": []}, "lines"),
        ({"lines": [line(str(number), 1) for number in range(5001)]}, "lines"),
        ({"lines": mugs(quantity=0)}, "lines.0.quantity"),
        ({"lines": mugs(name="a\x00")}, "lines.0.name"),
        ({"lines": mugs(name="a" * 2001)}, "lines.0.name"),
        ({"lines": mugs() + mugs()}, "lines.line_id"),
        ({"lines": mugs(discount=4001)}, "lines.0.discount"),
        ({"lines": mugs(discount=1), "discount": 4000}, "discount"),
        ({"lines": mugs(unit_price=10**13)}, "lines: the total"),
        ({"lines": mugs(tax=4001), "tax_included": True}, "lines.0.tax"),
        ({"shipping": {"price": 5, "tax": 6}, "tax_included": True}, "shipping.tax"),
        ({"payments": [card(-1)]}, "payments.0.captured"),
        ({"payments": [card(1), card(2)]}, "payments.reference"),
        ({"refunds": [REFUND, REFUND]}, "refunds.reference"),
        ({"refunds": [REFUND | {"amount": 0}]}, "refunds.0.amount"),
        ({"refunds": [REFUND | {"payment": "pi_other"}]}, "refunds.0.payment"),
        ({"refunds": [REFUND | {"items": items(hat=1)}]}, "refunds.0.items"),
        ({"refunds": [REFUND | {"items": items(mug=1) * 2}]}, "refunds.0.items"),
    ],
)
def test_a_bad_order_is_refused_by_field(fields, named):
    with pytest.raises(BadInput, match=f"^{re.escape(named)}"):
        parse_order(order(**fields))


@pytest.mark.parametrize("data", [None, [], "1001", 7])
def test_an_order_is_an_object(data):
    with pytest.raises(BadInput, match="should be an object"):
        parse_order(data)
