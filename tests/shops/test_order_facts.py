"""What the readers take from an order besides its money, and what the ledger makes of it."""

import pytest

from refund_ledger.shops import to_record
from tests.shops.exports import (
    BIG,
    as_csv,
    fulfilment,
    item,
    meta,
    product,
    read,
    row,
    rows,
    shopify,
    woocommerce,
)
from tests.shops.real_orders import ago, claim, new_shop, outcome

ARRIVED = [fulfilment((1, 1), (2, 1), sent=ago(5), arrived=ago(3), tracking_number="1Z9")]


def facts(record):
    return record.country, record.locale, record.tags, record.customer_tags, record.customer_name


def woo(*products, total, **fields):
    goods = {"line_items": list(products), "shipping_lines": [], "total": total}
    return to_record("woocommerce", woocommerce(**goods | fields))


def test_shopifys_json():
    order = shopify(
        line_items=[item(1, "44.00", sku="MUG-1"), item(2, "10.00", sku="x" * 300)],
        customer={"id": 7, "first_name": "Ann", "last_name": "Example", "tags": "vip, Shop\xa0staff"},
        shipping_address={"country_code": "de"},
        billing_address={"country_code": "FR"},
        customer_locale="de-DE",
        tags="wholesale,,gift ",
        fulfillments=ARRIVED,
    )
    record = to_record("shopify", order)
    assert facts(record) == ("DE", "de-DE", ("wholesale", "gift"), ("vip", "Shop staff"), "Ann Example")
    assert [line.sku for line in record.lines] == ["MUG-1", None]
    assert (record.lines[0].source_id, record.shipments[0].tracking) == (
        f"gid://shopify/LineItem/{BIG + 1}",
        "1Z9",
    )


def test_shopifys_csv(tmp_path):
    lines = row("40.00", Lineitem_sku="'007"), row("10.00", Lineitem_sku="4.00638E+12")
    table = rows(*lines, Billing_Country="DE", Billing_Name="Ann Example", Tags="wholesale, gift")
    (record,) = read(tmp_path, as_csv(table))
    assert facts(record) == ("DE", None, ("wholesale", "gift"), (), "Ann Example")
    assert [line.sku for line in record.lines] == ["007", None]


def test_woocommerce():
    billing = {"first_name": "Ann", "last_name": "Example", "country": "DE"}
    record = woo(
        product(4, "9.00", sku="MUG-1"), total="9.00", billing=billing, meta_data=meta(wpml_language="de")
    )
    assert facts(record) == ("DE", "de", (), (), "Ann Example")
    assert (record.lines[0].source_id, record.lines[0].sku) == ("4", "MUG-1")


@pytest.mark.parametrize(
    ("format", "order"),
    [
        ("shopify", shopify(test=True, fulfillments=ARRIVED)),
        ("woocommerce", woocommerce(meta_data=meta(_wcpay_mode="test"))),
        ("woocommerce", woocommerce(meta_data=meta(_ppcp_paypal_payment_mode="sandbox"))),
    ],
)
def test_a_test_order_is_never_paid(format, order):
    assert outcome(to_record(format, order), "1") == ("block", ["test_order"])


@pytest.mark.parametrize(
    "link", [{"bundled_by": 2}, {"composite_parent": "2"}, {"meta_data": meta(_woosb_parent_id="70")}]
)
def test_a_part_of_a_bundle_is_for_a_person_and_worth_no_more_than_the_bundle(link):
    lines = product(1, "40.00"), product(2, "30.00", product_id=70, bundled_by=""), product(3, "0.00", **link)
    verdict = claim(new_shop(woo(*lines, total="70.00")), "3")
    assert (verdict.tier, verdict.reasons, verdict.amount) == ("review", ["value_unknown"], 3000)


def test_a_free_item_is_for_a_person():
    lines = [item(1, "54.00"), item(2, "8.00", discount="8.00")]
    record = to_record("shopify", shopify(line_items=lines, fulfillments=ARRIVED))
    assert outcome(record, "2") == ("review", ["value_unknown"])


def test_cloth_by_the_metre_is_for_a_person():
    record = woo(product(1, "25.00", 2.5), total="25.00")
    assert (record.lines[0].measure, outcome(record, "1")) == ("2.5", ("review", ["value_unknown"]))


def test_staffs_refund_of_one_metre_leaves_the_rest():
    metre = {
        "id": 5,
        "amount": "10.00",
        "line_items": [{"quantity": -1, "meta_data": meta(_refunded_item_id="1")}],
    }
    assert claim(new_shop(woo(product(1, "25.00", 2.5), total="25.00", refunds=[metre])), "1").amount == 1500
