import json
from datetime import UTC, datetime

import pytest

from ledger.domain.common.errors import BadInput
from refund_ledger.shops import to_record
from tests.shops.exports import (
    INTENT,
    ask,
    meta,
    paid_values,
    product,
    read,
    returning_everything,
    shop_with,
    woocommerce,
)


def record(**fields):
    return to_record("woocommerce", woocommerce(**fields))


def only(*products, total, **fields):
    return {"line_items": list(products), "shipping_lines": [], "total": total} | fields


def fee(total, tax):
    return [{"id": 9, "name": "Fee", "total": total, "total_tax": tax}]


PRICES = {
    "plain": ({}, [4320, 1080, 500]),
    "coupon": (only(product(1, "27.00", 3, "2.70", subtotal="30.00"), total="29.70"), [2970, 0]),
    "prices that include tax": (
        only(product(1, "24.98", 3, "4.99", price=8.325), total="29.97", prices_include_tax=True),
        [2997, 0],
    ),
    "fee": ({"fee_lines": fee("2.00", "0.16"), "total": "61.16"}, [4320, 1080, 216, 500]),
    "negative fee": ({"fee_lines": fee("-5.00", "-0.40"), "total": "53.60"}, [3888, 972, 500]),
    "tax rounded at the subtotal": (
        only(
            product(1, "35.71", tax="4.29", taxes=[{"total": "4.2852"}]),
            product(2, "3.13", tax="0.38", taxes=[{"total": "0.3756"}]),
            total="43.50",
        ),
        [3999, 351, 0],
    ),
    "tax given in full only for the order": (
        only(
            product(1, "10.03", tax="2.01"), product(2, "10.03", tax="2.01"), total="24.07", total_tax="4.01"
        ),
        [1203, 1204, 0],
    ),
    "kronor with no decimals": (
        only(
            product(1, "103", tax="21"),
            product(2, "203", tax="41"),
            total="367",
            total_tax="61",
            currency="SEK",
        ),
        [12300, 24400, 0],
    ),
    "four decimals": (
        only(product(1, "10.0200", tax="2.0040"), product(2, "5.0200", tax="1.0040"), total="18.0480"),
        [1203, 602, 0],
    ),
    "yen with decimals": (
        only(product(1, "999.00", tax="199.80"), total="1198.80", currency="JPY"),
        [1199, 0],
    ),
    "sold by weight": (only(product(1, "7.50", 1.5), total="7.50"), [750, 0]),
    "gift card": ({"gift_cards": [{"amount": 20}], "total": "39.00"}, [4320, 1080, 500]),
    "zero total": (only(product(1, "0.00", subtotal="9.00"), total="0.00"), [0, 0]),
    "yen": (only(product(1, "1000", 3, "100"), total="1100", currency="JPY"), [1100, 0]),
}


@pytest.mark.parametrize(("fields", "paid"), PRICES.values(), ids=PRICES)
def test_returning_everything_pays_the_total(tmp_path, fields, paid):
    (order,) = read(tmp_path, json.dumps([woocommerce(**fields)]), "woocommerce")
    assert order == record(**fields)
    assert paid_values(order) == paid
    assert returning_everything(order) == sum(paid)


def test_ids_names_and_dates():
    order = record()
    assert (order.order_id, order.lines[0].line_id, order.lines[0].name) == ("1001", "1", "Mug & lid")
    assert order.placed_at == datetime(2026, 12, 1, 10, tzinfo=UTC)
    assert order.updated_at == datetime(2026, 12, 2, 10, tzinfo=UTC)
    customers = order.customer_id, record(number="1002").customer_id, record(customer_id=26).customer_id
    assert customers == ("guest-1001", "guest-1002", "26")


@pytest.mark.parametrize(
    "typed",
    [{"status": "Completed."}, {"status": "\uff43ompleted"}, {"date_created_gmt": "1 Dec 2026 10:00:00"}],
)
def test_other_spellings_give_the_same_order(typed):
    assert record(**typed) == record()


def test_earlier_refunds_with_and_without_lines():
    line = {"quantity": -1, "meta_data": meta(_refunded_item_id="2")}
    order = record(refunds=[{"id": 5, "amount": "10.80", "line_items": [line]}, {"id": 6, "total": "-3.00"}])
    assert [[item.line_id for item in refund.items] for refund in order.refunds] == [["2"], []]
    assert returning_everything(order) == 5900 - 1080 - 300


@pytest.mark.parametrize(
    ("fields", "status", "refundable"),
    [
        ({}, "delivered", 5900),
        ({"status": "processing"}, "pending", 5900),
        ({"status": "processing", "payment_method": "cod"}, "pending", 0),
        ({"status": "failed", "meta_data": meta(_stripe_charge_captured="no")}, "cancelled", 0),
        ({"status": "on-hold"}, "pending", 0),
        ({"status": "in-transit", "date_paid_gmt": "2026-12-01T10:01:00"}, "shipped", 5900),
        ({"status": "failed"}, "cancelled", 0),
        ({"status": "cancelled"}, "cancelled", 0),
        ({"status": "cancelled", "date_paid_gmt": "2026-12-01T10:01:00"}, "cancelled", 5900),
        ({"status": "refunded"}, "cancelled", 0),
        ({"status": "refunded", "refunds": [{"id": 5, "total": "-59.00"}]}, "cancelled", 0),
    ],
)
def test_only_money_that_was_taken_can_be_refunded(fields, status, refundable):
    order = record(**fields)
    assert (order.status, returning_everything(order)) == (status, refundable)


@pytest.mark.parametrize(
    ("fields", "payment"),
    [
        ({}, ("paypal", "order-1001")),
        ({"payment_method": "stripe", "transaction_id": "ch_3QwErTy12345"}, ("stripe", "ch_3QwErTy12345")),
        ({"payment_method": "stripe_sepa", "meta_data": meta(_stripe_intent_id=INTENT)}, ("stripe", INTENT)),
        ({"payment_method": "stripe"}, ("stripe_unlinked", "order-1001")),
        (
            {"payment_method": "woocommerce_payments", "transaction_id": INTENT},
            ("woocommerce_payments", "order-1001"),
        ),
    ],
)
def test_payments(fields, payment):
    assert [(each.provider, each.reference) for each in record(**fields).payments] == [payment]


@pytest.mark.parametrize("status", ["on-hold", "processing", "completed"])
@pytest.mark.parametrize("intent", [INTENT, ""])
def test_a_charge_that_the_plugin_calls_uncaptured_is_reviewed(status, intent):
    flags = meta(_stripe_charge_captured="no", _stripe_intent_id=intent)
    shop = shop_with(record(status=status, payment_method="stripe", meta_data=flags))
    verdict = ask(shop, items=[{"line_id": "2", "quantity": 1}])
    assert (verdict.tier, verdict.reasons, verdict.amount) == ("review", ["fact_missing"], 1080)


@pytest.mark.parametrize(
    ("key", "reasons"),
    [
        ("wc_gc_giftcard_to_multiple", ["irreversible"]),
        ("pw_gift_card_number", ["irreversible"]),
        ("_ywgc_amount", ["irreversible"]),
        ("gift_message", []),
    ],
)
def test_a_gift_card_that_a_plugin_sold_is_reviewed(key, reasons):
    card = product(1, "25.00", meta_data=[{"key": key, "value": ["any", "shape"]}])
    shop = shop_with(record(**only(card, total="25.00")))
    assert ask(shop, items=[{"line_id": "1", "quantity": 1}]).reasons == reasons


@pytest.mark.parametrize(("named", "in_doubt"), [(True, 0), (False, 1080)])
def test_a_copy_of_our_refund_is_a_doubt_unless_its_reason_names_it(named, in_doubt):
    stripe = {"payment_method": "stripe", "transaction_id": INTENT}
    shop = shop_with(record(**stripe))
    ask(shop, items=[{"line_id": "2", "quantity": 1}])
    shop.pay()
    copy = {"id": 5, "total": "-10.80", "reason": f"Broken cap ({shop.refund_id})" if named else ""}
    for _ in range(2):
        shop.record(record(**stripe, refunds=[copy]).model_dump(mode="json"))
        assert (shop.balance, shop.had) == ((0, 1080, 4820), (1080, in_doubt))


def test_a_refund_that_staff_paid_before_the_ledger_could_is_counted_once():
    shop = shop_with(record())
    ask(shop, items=[{"line_id": "2", "quantity": 1}])
    paid = {"id": 5, "total": "-10.80", "reason": f"Broken cap ({shop.refund_id})"}
    shop.record(record(refunds=[paid]).model_dump(mode="json"))
    shop.advance()
    assert (shop.balance, shop.had) == ((0, 1080, 4820), (1080, 0))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"total": "59.01"}, r"total: the order says \$59.01, but .* add up to \$59.00"),
        ({"total": "59.01", "total_tax": "4.00"}, "the order says"),
        ({"total": "59.10", "total_tax": "4.10"}, "the order says"),
        (only(product(1, "103", tax="21"), total="126", total_tax="21", currency="SEK"), "the order says"),
        ({"date_created_gmt": None}, "date_created_gmt: missing"),
        ({"date_created_gmt": "01/12/2026 10:00:00"}, "date_created_gmt: .* is not a time"),
        ({"refunds": None}, "refunds: missing"),
        ({"line_items": [product(1, "free")]}, "line_items.0.total: 'free' is not a number"),
        (only(total="0.00"), "the order has 0 lines"),
    ],
)
def test_a_bad_order_names_woocommerces_field(fields, message):
    with pytest.raises(BadInput, match=message):
        record(**fields)
