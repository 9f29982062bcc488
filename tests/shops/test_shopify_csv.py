import gzip
import random
import re

import pytest

from ledger.domain.common.errors import BadInput
from refund_ledger.shops import read_orders, to_record
from tests.shops.exports import (
    INTENT,
    as_csv,
    ask,
    paid_values,
    read,
    returning_everything,
    row,
    rows,
    shop_with,
    shopify,
)


@pytest.fixture
def record(tmp_path):
    def one(*lines, **cells):
        (order,) = read(tmp_path, as_csv(rows(*lines, **cells)))
        return order

    return one


def discounted(on_line):
    return rows(row("40.00", 1, on_line), row("10.00"), Discount_Amount="10.00", Taxes="0.00", Total="45.00")


PRICES = {
    "plain": (rows(), [4320, 1080, 500]),
    "all of the discount on a line": (discounted("10.00"), [3000, 1000, 500]),
    "part of it": (discounted("4.00"), [3130, 870, 500]),
    "none of it": (discounted("0.00"), [3200, 800, 500]),
    "tax included": (rows(Total="55.00"), [4000, 1000, 500]),
    "untaxed line": (rows(row("40.00"), row("10.00", Lineitem_taxable="false")), [4400, 1000, 500]),
    "tip outside the subtotal": (
        rows(row("50.00"), row("3.00", name="Tip"), Subtotal="45.00", Discount_Amount="5.00", Total="57.00"),
        [4900, 300, 500],
    ),
    "free shipping code": (rows(Subtotal="50.00", Discount_Amount="5.00", Total="54.00"), [4320, 1080, 0]),
    "duties": (rows(Duties="2.00", Total="61.00"), [4320, 1080, 200, 500]),
    "zero total": (rows(Discount_Amount="55.00", Taxes="0.00", Total="0.00", Email=""), [0, 0, 0]),
    "yen": (rows(row("1200"), Currency="JPY", Shipping="0", Taxes="120", Total="1320.00"), [1320, 0]),
    "dinars": (
        rows(row("12.500"), Currency="KWD", Shipping="1.000", Taxes="", Total="13.500"),
        [12500, 1000],
    ),
}


@pytest.mark.parametrize(("table", "paid"), PRICES.values(), ids=PRICES)
def test_returning_everything_pays_the_total(tmp_path, table, paid):
    (order,) = read(tmp_path, as_csv(table))
    assert paid_values(order) == paid
    assert returning_everything(order) == sum(paid)


def test_any_order_that_adds_up_pays_its_total_less_earlier_refunds(record):
    def money(cents):
        return f"{cents // 100}.{cents % 100:02}"

    pick = random.Random(8).randint
    for _ in range(40):
        lines = [(pick(100, 9999), pick(1, 5), pick(0, 50)) for _ in range(pick(1, 4))]
        goods = sum(price * quantity - discount for price, quantity, discount in lines)
        rest, shipping, tax = pick(0, goods // 2), pick(0, 999), pick(0, goods // 5)
        total = goods - rest + shipping + tax * pick(0, 1)
        refunded = pick(0, total)
        order = record(
            *(row(money(price), quantity, money(discount)) for price, quantity, discount in lines),
            Discount_Amount=money(rest + sum(discount for *_, discount in lines)),
            Shipping=money(shipping),
            Taxes=money(tax),
            Total=money(total),
            Refunded_Amount=money(refunded),
        )
        assert returning_everything(order) == total - refunded


def test_an_order_has_the_same_ids_as_in_json(record):
    def ids(order):
        return order.order_id, order.placed_at, order.parts, order.payments, order.status

    assert ids(record()) == ids(to_record("shopify", shopify()))


def test_it_adds_its_refunds_to_newer_json_and_replaces_nothing(record):
    shop = shop_with(to_record("shopify", shopify()))
    shop.record(record(Refunded_Amount="10.00").model_dump(mode="json"))
    shop.expect("ShopTotalListed")
    assert shop.had == (1000, 0)


def test_it_gives_a_total_and_no_list(record):
    stated, blank = record(Refunded_Amount="10.00"), record(Refunded_Amount="")
    assert (stated.refunds, stated.refunded_total, blank.refunded_total) == (None, 1000, None)


def test_what_the_first_row_says(record):
    order = record(Risk_Level="High", Cancelled_at="2026-12-02 05:00:00 -0500", Financial_Status="voided")
    assert (order.customer_id, order.email, order.postal_code) == ("guest-1001", "ann@example.com", "01234")
    assert (order.status, order.fraud_signal, order.payments[0].captured) == ("cancelled", True, 0)
    assert record(Financial_Status="partially_paid", Outstanding_Balance="9.00").payments[0].captured == 5000


@pytest.mark.parametrize(
    ("method", "reference", "provider"),
    [
        ("Stripe", "c123.1", "stripe_unlinked"),
        ("Stripe", INTENT, "stripe"),
        ("PayPal Express Checkout", "", "paypal"),
        ("Gift Card + Shopify Payments", "", "mixed"),
    ],
)
def test_providers(record, method, reference, provider):
    assert record(Payment_Method=method, Payment_Reference=reference).payments[0].provider == provider


def test_a_total_that_may_include_our_refund_is_a_doubt(record):
    stripe = {"Payment_Method": "Stripe", "Payment_Reference": INTENT}
    shop = shop_with(record(**stripe))
    ask(shop, items=[{"line_id": "2", "quantity": 1}])
    shop.pay()
    for amount, refunded in ("10.80", 1080), ("10.80", 1080), ("15.80", 1580):
        again = record(**stripe, Financial_Status="partially_refunded", Refunded_Amount=amount)
        shop.record(again.model_dump(mode="json"))
        assert (shop.balance, shop.had) == ((0, refunded, 5900 - refunded), (refunded, 1080))


def test_a_person_says_that_the_total_is_the_refund_that_they_paid(record):
    shop = shop_with(record())
    ask(shop, items=[{"line_id": "2", "quantity": 1}])
    shop.advance()
    assert shop.sign("record_payout", reference="by-hand") is None
    shop.record(
        record(Financial_Status="partially_refunded", Refunded_Amount="10.80").model_dump(mode="json")
    )
    assert (shop.balance, shop.had) == ((0, 1080, 4820), (1080, 1080))
    assert shop.rule("total:1080", "same") is None
    assert shop.had == (1080, 0)


TWO = rows() + rows(Name="#1002")
SAVED = {
    "decimal commas": re.sub(r"(\d)\.(\d\d)", r"\1,\2", as_csv(TWO, ";")),
    "tabs": as_csv(TWO, "\t"),
    "title and empty rows": "\ufeffOrders, December\n\n" + as_csv(TWO) + ",,,\n\n",
    "letter case": as_csv([{name.upper(): cell for name, cell in cells.items()} for cells in TWO]).replace(
        "paid,fulfilled,USD", "Paid,Fulfilled,usd"
    ),
    "mangled Id": as_csv(rows(Id="9.0072E+15") + rows(Name="#1002", Id="9.0072E+15")),
    "other dates": as_csv(TWO).replace("2026-12-01 05:00:00 -0500", "2026/12/1 10:00 AM UTC"),
    "month names": as_csv(TWO).replace("2026-12-01 05:00:00", "1 Dec 2026 05:00:00"),
    "dollar signs": re.sub(r"(\d+\.\d\d)", r"$\1", as_csv(TWO)),
    "a sum below": as_csv([*TWO, {"Name": "Sum", "Total": "118.00", "Lineitem price": "60.00"}]),
    "two downloads": as_csv(TWO[:2]) + as_csv(TWO[2:]),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_saved_again_gives_the_same_orders(tmp_path, text):
    clean = read(tmp_path, as_csv(TWO))
    assert [order.total for order in clean] == [5900, 5900]
    assert read(tmp_path, text) == clean


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"Total": "60.00"}, r"^Total: the order says \$60.00, but .* add up to \$59.00"),
        ({"Total": ""}, "rows must stay together"),
        ({"Name": "1.23457E+11"}, "^Name: .* rewritten by a spreadsheet"),
        ({"Created_at": "2026-12-01 05:00"}, "^Created at: .* has lost its time zone"),
        ({"Created_at": "01/12/2026 05:00 -0500"}, "the day or the month could come first"),
        ({"Fulfillment_Status": "versandt"}, "^Fulfillment Status: 'versandt' is not"),
        ({"Shipping": "£5.00"}, "^Shipping: '£5.00' is not in USD"),
        ({"Shipping": "five"}, "^Shipping: 'five' is not an amount"),
        ({"Refunded_Amount": "-1.00"}, "^Refunded Amount: .* should not be negative"),
        ({"Financial_Status": "partially_paid"}, "no Outstanding Balance"),
    ],
)
def test_a_bad_order_names_its_column(record, cells, message):
    error = record(**cells)
    assert isinstance(error, BadInput) and re.search(message, str(error))


def test_a_packed_file_gives_each_orders_place(tmp_path):
    path = tmp_path / "orders.csv.gz"
    path.write_bytes(gzip.compress(as_csv(TWO).encode()))
    places = [where for where, _ in read_orders(path, "shopify")]
    assert places == [f"{path} line 2, order #1001", f"{path} line 5, order #1002"]


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("ledger", as_csv(TWO), "Use --format shopify"),
        ("shopify", "Order,Name,Kind,Gateway,Created At,Amount,Currency\n", "not the transaction histories"),
        ("shopify", as_csv(TWO).replace("Refunded Amount", "Other"), "no column is named refunded_amount"),
        ("shopify", "", "the file is empty"),
    ],
    ids=["format", "transactions", "column", "empty"],
)
def test_another_kind_of_file_is_refused_whole(tmp_path, format, text, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text, format)
