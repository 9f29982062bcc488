import json
from datetime import UTC, datetime

import pytest

from ledger.domain.common.errors import BadInput
from refund_ledger.inputs import json_records
from refund_ledger.shops import read_orders, to_record
from tests.domain.samples import order as ledger_order
from tests.shops.exports import (
    BIG,
    INTENT,
    ask,
    item,
    paid_values,
    read,
    refund,
    returning_everything,
    shop_with,
    shopify,
    transaction,
    woocommerce,
)

CAP = (2, 1, "10.00", "0.80")
AT_STRIPE = "re_3QwErTy12345678"


def record(**fields):
    return to_record("shopify", shopify(**fields))


def both(shop, shown):
    return {"shop_money": {"amount": shop}, "presentment_money": {"amount": shown}}


def only(*items, total, **fields):
    return {"line_items": list(items), "shipping_lines": [], "total_price": total} | fields


# Each has the order's fields, and then what was paid for each line and for the shipping.
PRICES = {
    "plain": ({}, [4320, 1080, 500]),
    "allocated discount": (
        only(item(1, "9.99", 3, "1.00"), item(2, "5.00", 1, "0.17"), total="33.80", total_discounts="1.17"),
        [2897, 483, 0],
    ),
    "order discount": ({"total_discounts": "5.00", "total_price": "54.00"}, [3920, 980, 500]),
    "order tax": (
        only(item(1, "10.00"), item(2, "10.00", taxable=False), total="21.00", total_tax="1.00"),
        [1100, 1000, 0],
    ),
    "tax included": ({"taxes_included": True, "total_price": "55.00"}, [4000, 1000, 500]),
    "taxed shipping": (
        {"shipping_lines": [{"price": "5.00", "tax_lines": [{"price": "0.40"}]}], "total_price": "59.40"},
        [4320, 1080, 540],
    ),
    "free shipping code": (
        {
            "shipping_lines": [
                {"price": "5.00", "discounted_price": "5.00", "discount_allocations": [{"amount": "5.00"}]}
            ],
            "total_discounts": "5.00",
            "total_price": "54.00",
        },
        [4320, 1080, 0],
    ),
    "tip line": (
        only(item(1, "10.00"), item(2, "2.00", name="Tip"), total="12.00", total_tip_received="2.00"),
        [1000, 200, 0],
    ),
    "tip apart": ({"total_tip_received": "2.00", "total_price": "61.00"}, [4320, 1080, 200, 500]),
    "duties and fees": (
        {
            "original_total_duties_set": both("3.00", "3.00"),
            "original_total_additional_fees_set": both("1.00", "1.00"),
            "total_price": "63.00",
        },
        [4320, 1080, 300, 100, 500],
    ),
    "duties included": (
        {"original_total_duties_set": both("3.00", "3.00"), "duties_included": True},
        [4320, 1080, 500],
    ),
    "zero total": (only(item(1, "10.00", 1, "10.00"), total="0.00"), [0, 0]),
    "yen": (only(item(1, "1200.00", 2), total="2400", currency="JPY"), [2400, 0]),
    "dinars": (only(item(1, "1.250"), total="1.250", currency="KWD"), [1250, 0]),
    "presentment": (
        only(
            item(1, "10.00", price_set=both("10.00", "1500")),
            total="10.00",
            total_price_set=both("10.00", "1500"),
            presentment_currency="JPY",
        ),
        [1500, 0],
    ),
}


@pytest.mark.parametrize(("fields", "paid"), PRICES.values(), ids=PRICES)
def test_returning_everything_pays_the_total(fields, paid):
    order = record(**fields)
    assert paid_values(order) == paid
    assert returning_everything(order) == sum(paid)


def test_each_refund_transaction_has_its_own_outcome():
    tries = transaction("9.00", status="failure"), transaction("3.00", status="pending"), transaction("1.00")
    order = record(
        financial_status="partially_refunded",
        refunds=[
            refund(1, transaction("10.80"), lines=[CAP]),
            refund(2, *tries),
            refund(3, transaction("21.60", status="error"), lines=[(1, 1, "20.00", "1.60")]),
        ],
    )
    assert [(each.reference, each.amount, each.status, len(each.items)) for each in order.refunds] == [
        (f"{BIG + 201}", 1080, "paid", 1),
        (f"{BIG + 202}", 900, "failed", 0),
        (f"{BIG + 202}-shopify_payments", 300, "pending", 0),
        (f"{BIG + 202}-shopify_payments-2", 100, "paid", 0),
        (f"{BIG + 203}", 2160, "failed", 0),
    ]
    assert shop_with(order).had == (1180, 300)


@pytest.mark.parametrize(
    ("outcome", "had", "tier"), [("success", (1080, 0), "block"), ("failure", (0, 0), "auto")]
)
def test_a_pending_refund_is_a_doubt_until_it_ends(outcome, had, tier):
    def version(status):
        return record(refunds=[refund(1, transaction("10.80", status=status), lines=[CAP])])

    cap, waiting, ended = (
        [{"line_id": "2", "quantity": 1}],
        *(shop_with(version("pending")) for _ in range(2)),
    )
    assert (waiting.had, ask(waiting, items=cap).reasons) == ((0, 1080), ["in_doubt"])
    ended.record(version(outcome).model_dump(mode="json"))
    assert (ended.had, ask(ended, items=cap).tier) == (had, tier)


def test_an_export_without_the_list_deletes_no_refund():
    shop = shop_with(record(refunds=[refund(1, transaction("10.80"))]))
    shop.record(record(refunds=None, updated_at="2026-12-10T12:00:00Z").model_dump(mode="json"))
    assert shop.had == (1080, 0)


@pytest.mark.parametrize(
    ("status", "outstanding", "captured"),
    [
        ("pending", "59.00", 0),
        ("authorized", "0.00", 0),
        ("voided", "0.00", 0),
        ("partially_paid", "19.00", 4000),
        ("paid", "59.00", 0),
    ],
)
def test_only_money_that_was_taken_can_be_refunded(status, outstanding, captured):
    assert returning_everything(record(financial_status=status, total_outstanding=outstanding)) == captured


def test_ids_are_exact_and_do_not_depend_on_the_order_of_lines(tmp_path):
    (order,) = read(tmp_path, json.dumps({"order": shopify(line_items=shopify()["line_items"][::-1])}))
    assert order == record()
    assert (order.order_id, order.customer_id) == ("1001", "9007199254741093")
    assert order.updated_at == datetime(2026, 12, 2, 10, tzinfo=UTC)


def test_each_guest_is_their_own_customer():
    assert [record(customer=None, name=name).customer_id for name in ("#1", "#2")] == ["guest-1", "guest-2"]


def test_a_sold_gift_card_is_irreversible():
    assert record(**only(item(1, "25.00", gift_card=True), total="25.00")).lines[0].irreversible


@pytest.mark.parametrize(
    ("gateways", "sales", "payments"),
    [
        (["stripe"], [], [("stripe_unlinked", "order-1001", 5900)]),
        (["gift_card", "paypal"], [], [("mixed", "order-1001", 5900)]),
        (["stripe"], [("59.00", "stripe")], [("stripe", INTENT, 5900)]),
        ([], [("59.00", "shopify_payments")], [("shopify_payments", "order-1001", 5900)]),
        (
            [],
            [("9.00", "gift_card"), ("50.00", "paypal")],
            [("paypal", "order-1001-paypal", 5000), ("gift_card", "order-1001-gift_card", 900)],
        ),
    ],
)
def test_payments(gateways, sales, payments):
    transactions = [transaction(amount, "sale", gateway=name, authorization=INTENT) for amount, name in sales]
    order = record(payment_gateway_names=gateways, transactions=transactions)
    assert [(each.provider, each.reference, each.captured) for each in order.payments] == payments


def test_a_refund_to_a_gift_card_comes_off_that_payment():
    sales = [transaction("9.00", "sale", gateway="gift_card"), transaction("50.00", "sale")]
    cash = transaction("1.00"), transaction("9.00", gateway="gift_card")
    state = shop_with(record(transactions=sales, refunds=[refund(1, *cash)])).state
    assert [payment.left for payment in state.payments.values()] == [4900, 0]


def test_status_follows_the_parcels():
    def parcel(news, day, status="success"):
        at = f"2026-12-0{day}T10:00:00Z"
        return {"status": status, "shipment_status": news, "created_at": at, "updated_at": at}

    arrived = record(
        fulfillments=[parcel("delivered", 4), parcel("delivered", 3), parcel(None, 5, "cancelled")]
    )
    assert (arrived.status, arrived.delivered_at.day) == ("delivered", 4)
    assert record(fulfillments=[parcel("delivered", 3), parcel("in_transit", 4)]).status == "shipped"
    assert record(fulfillments=[parcel("delivered", 3)], fulfillment_status="partial").status == "shipped"
    assert record(fulfillment_status=None).status == "pending"
    assert record(cancelled_at="2026-12-02T10:00:00Z").status == "cancelled"


@pytest.mark.parametrize(
    ("note", "authorization", "in_doubt"),
    [("Paid as {ours}.", None, 0), (None, AT_STRIPE, 0), (None, INTENT, 1080), (AT_STRIPE, None, 1080)],
)
def test_a_copy_of_our_refund_is_a_doubt_unless_it_has_proof(note, authorization, in_doubt):
    sales = [transaction("59.00", "sale", gateway="stripe", authorization=INTENT)]
    shop = shop_with(record(transactions=sales))
    ask(shop, items=[{"line_id": "2", "quantity": 1}])
    shop.claim()
    shop.answer(shop.receipt(reference=AT_STRIPE))
    cash = transaction("10.80", gateway="stripe", authorization=authorization)
    copy = refund(1, cash, lines=[CAP], note=note and note.format(ours=shop.refund_id))
    again = record(transactions=sales, refunds=[copy], financial_status="partially_refunded")
    for _ in range(2):
        shop.record(again.model_dump(mode="json"))
        assert (shop.balance, shop.had) == ((0, 1080, 4820), (1080, in_doubt))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"total_price": "59.01"}, r"total_price: the order says \$59.01, but .* add up to \$59.00"),
        ({"total_price": "59,00"}, "total_price: '59,00' is not a number"),
        ({"currency": None, "created_at": None}, "currency, created_at: missing"),
        ({"currency": "XYZ"}, "currency: 'XYZ' is not a currency"),
        ({"created_at": "2026-12-01T05:00:00"}, "created_at: .* has no time zone"),
        ({"financial_status": "settled"}, "financial_status: 'settled' is not one of"),
        ({"customer": {"id": 9.007199254741e15}}, "customer.id: .* is not an id"),
        ({"customer": {"id": "ann@example.com"}}, "customer.id: .* is not an id"),
        ({"line_items": [item(1, "1.005")]}, "line_items.0.price: '1.005' has more decimals than USD"),
        ({"line_items": [7]}, "line_items.0: should be a JSON object"),
        ({"presentment_currency": "EUR"}, "line_items.0.price_set: missing"),
        ({"refunds": [refund(1, transaction("1.00", currency="EUR"))]}, "transactions.0.currency: 'EUR'"),
        ({"refunds": [refund(1, lines=[(9, 1, "1", "0")])]}, "is not one of the order's line_items"),
    ],
)
def test_a_bad_order_names_shopifys_field(fields, message):
    with pytest.raises(BadInput, match=message):
        record(**fields)


@pytest.mark.parametrize(
    ("format", "data", "message"),
    [
        ("shopify", {"refund": refund(1)}, "refund without its order. Export orders.json"),
        ("shopify", refund(1), "refund without its order"),
        ("woocommerce", {"id": 1, "amount": "1.00", "refunded_by": 1}, "Export /wp-json/wc/v3/orders"),
        ("ledger", {"orders": [shopify()]}, "Use --format shopify"),
        ("ledger", [woocommerce()], "Use --format woocommerce"),
        ("woocommerce", shopify(), "Use --format shopify"),
        ("shopify", ledger_order(), "Use --format ledger"),
    ],
)
def test_another_kind_of_file_is_refused_whole(tmp_path, format, data, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, json.dumps(data), format)


def test_each_bad_order_is_listed_with_its_place(tmp_path):
    namesake = shopify(created_at="2026-12-03T05:00:00Z")
    path = tmp_path / "orders.jsonl"
    orders = shopify(), shopify(name="#1002", total_price="1.00"), namesake, shopify()
    path.write_text("\n".join(map(json.dumps, orders)))
    (_, first), (where, wrong), (_, clash), (_, repeat) = read_orders(path, "shopify")
    assert where == f"{path} line 2, order #1002" and isinstance(wrong, BadInput)
    assert "also has the number 1001" in str(clash)
    assert first == repeat == record()


def test_pages_stream_however_long_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK", 97)
    monkeypatch.setattr(json_records, "MAX_RECORD_CHARACTERS", 2_000)
    orders = [shopify(name=f"#{number}") for number in range(20)]
    pages = json.dumps({"orders": orders[:10], "next": {"page": 2}}) + json.dumps({"orders": orders[10:]})
    assert [order.order_id for order in read(tmp_path, pages)] == [str(number) for number in range(20)]
    assert read(tmp_path, '{"orders": []}') == []
    assert read(tmp_path, json.dumps({"count": 1, "orders": [shopify()]})) == [record()]
    for cut in (1, 2):
        with pytest.raises(BadInput, match="cut short"):
            read(tmp_path, pages[:-cut])
