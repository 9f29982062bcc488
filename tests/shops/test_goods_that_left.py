"""An order that was sent and then put on hold or cancelled is never refunded as unsent without a person."""

import pytest

from refund_ledger.shops import to_record
from tests.domain.harness import Shop
from tests.shops.exports import as_csv, ask, item, read, row, rows, shopify, woocommerce

CANCELLATION = {"order_status": ["pending", "cancelled"], "whole_order": True, "position": "autonomous"}
SENT, CANCELLED = "2026-12-02T10:00:00Z", "2026-12-03T10:00:00Z"
CSV_SENT, CSV_CANCELLED = "2026-12-02 05:00:00 -0500", "2026-12-03 05:00:00 -0500"


def cancelling(*versions):
    first, *later = (version.model_dump(mode="json") for version in versions)
    shop = Shop(first, reasons={"cancellation": CANCELLATION})
    for version in later:
        shop.record(version)
    items = [{"line_id": line.line_id, "quantity": line.quantity} for line in versions[0].lines]
    verdict = ask(shop, reason="cancellation", items=items)
    return verdict.tier, verdict.reasons


def expected(left):
    return ("review", ["goods_have_left"]) if left else ("auto", [])


def woo(status, **fields):
    return to_record("woocommerce", woocommerce(status=status, date_paid_gmt="2026-12-01T10:01:00", **fields))


def parcel(status, news=None):
    return {"status": status, "shipment_status": news, "created_at": SENT, "updated_at": SENT}


@pytest.mark.parametrize("status", ["on-hold", "cancelled", "processing"])
@pytest.mark.parametrize("method", ["ppcp-gateway", "cod"])
def test_a_woocommerce_order_that_was_once_completed(status, method):
    then = {"payment_method": method, "date_completed_gmt": "2026-12-02T10:00:00"}
    completed, since = woo("completed", **then), woo(status, date_modified_gmt=CANCELLED, **then)
    for versions in ([completed, since], [since, completed], [since]):
        assert cancelling(*versions) == expected(left=True)


def test_a_woocommerce_order_that_had_a_plugins_own_status():
    shipped, cancelled = woo("in-transit"), woo("cancelled", date_modified_gmt=CANCELLED)
    assert cancelling(shipped, cancelled) == cancelling(cancelled, shipped) == expected(left=True)
    assert cancelling(cancelled) == expected(left=False)


@pytest.mark.parametrize(
    ("fields", "left"),
    [
        ({"fulfillment_status": "fulfilled"}, True),
        ({"fulfillment_status": "partial"}, True),
        ({"fulfillment_status": "restocked", "fulfillments": [parcel("success")]}, True),
        ({"fulfillments": [parcel("cancelled", "in_transit")]}, True),
        ({"line_items": [item(1, "54.00", fulfillment_status="fulfilled")]}, True),
        ({"fulfillments": [parcel("cancelled", "label_printed"), parcel("failure")]}, False),
        ({"fulfillment_status": "restocked"}, False),
    ],
)
def test_a_cancelled_order_in_shopifys_json(fields, left):
    order = shopify(**{"fulfillment_status": None, "cancelled_at": CANCELLED} | fields)
    assert cancelling(to_record("shopify", order)) == expected(left)


@pytest.mark.parametrize(
    ("line", "cells", "left"),
    [
        ("", {"Fulfillment_Status": "fulfilled"}, True),
        ("", {"Fulfillment_Status": "restocked", "Fulfilled_at": CSV_SENT}, True),
        ("fulfilled", {"Fulfillment_Status": "restocked"}, True),
        ("pending", {"Fulfillment_Status": "unfulfilled"}, False),
    ],
)
def test_a_cancelled_order_in_shopifys_csv(tmp_path, line, cells, left):
    lines = row("40.00"), row("10.00", Lineitem_fulfillment_status=line)
    (order,) = read(tmp_path, as_csv(rows(*lines, Cancelled_at=CSV_CANCELLED, **cells)))
    assert cancelling(order) == expected(left)
