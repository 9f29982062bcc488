"""Telling the formats of one order apart."""

from typing import Literal

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import OrderRecord, parse_order
from refund_ledger.providers.shopify import order_json as shopify
from refund_ledger.providers.woocommerce import order_json as woocommerce

from .fields import Fields

Format = Literal["ledger", "shopify", "woocommerce"]

_OWNERS = {"ledger": "the ledger's own", "shopify": "Shopify's", "woocommerce": "WooCommerce's"}
_MARKS = {
    "ledger": {"lines", "placed_at", "payments"},
    "shopify": {"total_price", "financial_status"},
    "woocommerce": {"order_key", "date_created_gmt", "prices_include_tax"},
}
_REFUNDS_INSTEAD = {
    "shopify": "Export orders.json?status=any, or send the orders/updated webhook",
    "woocommerce": "Export /wp-json/wc/v3/orders, or send the order.updated webhook",
}


def to_record(format: Format, data: object, ignored: set[str] | None = None) -> OrderRecord:
    """One order, as JSON data. `ignored` collects unknown fields, of the ledger's own format only."""
    data = unwrapped(data)
    check_format(format, data)
    if format == "ledger":
        return parse_order(data, ignored)
    return shopify.to_record(Fields(data)) if format == "shopify" else woocommerce.to_record(Fields(data))


def unwrapped(data: object) -> object:
    if isinstance(data, dict) and isinstance(data.get("order"), dict) and "lines" not in data:
        return data["order"]
    return data


def check_format(format: Format, data: object) -> None:
    """Refuses what is plainly something else, which a list of missing fields would not explain."""
    if not isinstance(data, dict) or (format == "ledger" and "lines" in data):
        return
    if shop := _shop_of_refund(data):
        raise BadInput(
            f"this is a refund without its order. {_REFUNDS_INSTEAD[shop]}: each order lists its refunds."
        )
    found = [name for name, marks in _MARKS.items() if marks & data.keys()]
    if found and format not in found:
        raise BadInput(f"this order is in {_OWNERS[found[0]]} format. Use --format {found[0]}.")


def _shop_of_refund(data: dict[str, object]) -> str | None:
    if "refund_line_items" in data or data.keys() in ({"refund"}, {"refunds"}):
        return "shopify"
    return "woocommerce" if {"refunded_by", "refunded_payment"} & data.keys() else None
