"""Finding an order, and all of its refunds."""

import re
from decimal import Decimal

from activities.providers import ProviderUnavailable
from ledger.domain.common.errors import BadInput
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields

from .client import CallFailed, Client, Json

MAX_PAGES = 100
MAX_READINGS = 3
_NO_SUCH_ORDER = "woocommerce_rest_shop_order_invalid_id"
_NAMES_ONLY = "id,number"


class RefundsDisagree(ProviderUnavailable):
    """An order's own summary of its refunds is not what the list of them holds."""


def number_of(order: Json) -> str:
    return mapping.order_id(Fields(order).text("number")) or str(order["id"])


def by_id(client: Client, order_id: int) -> Json | None:
    try:
        order = client.one(f"orders/{order_id}")
    except CallFailed as error:
        if error.code == _NO_SUCH_ORDER:
            return None
        raise
    if order["id"] != order_id:
        raise CallFailed("another_order")
    return order


def by_number(client: Client, number: str) -> Json | None:
    """A plugin may number the orders, and one order's number is then another's id."""
    direct = by_id(client, int(number)) if re.fullmatch("[1-9][0-9]{0,17}", number) else None
    ids = {direct["id"]} if direct and number_of(direct) == number else set()
    # A search reads every order's address, so it is spared where numbers are still ids.
    if not ids or _renumbers(client):
        found = client.pages("orders", MAX_PAGES, search=number, _fields=_NAMES_ONLY)
        ids |= {Fields(row).id("id") for row in found if number_of(row) == number}
    if len(ids) > 1:
        raise BadInput(f"{len(ids)} orders in WooCommerce have the number {number!r}")
    if not ids:
        return None
    [order_id] = ids
    order = direct if direct and direct["id"] == order_id else by_id(client, order_id)
    return order if order and number_of(order) == number else None


def newest(client: Client) -> Json | None:
    return next(
        iter(client.rows("orders", per_page=1, orderby="id", order="desc", _fields=_NAMES_ONLY)), None
    )


def with_refunds(client: Client, order: Json) -> Json:
    """The order with whole refunds, oldest first. One made between the two calls needs another reading."""
    order_id = Fields(order).id("id")
    for reading in range(MAX_READINGS):
        if reading:
            order = by_id(client, order_id) or {}
        rows = client.pages(f"orders/{order_id}/refunds", MAX_PAGES)
        refunds = {Fields(row).id("id"): row for row in rows}
        whole = order | {"refunds": [refunds[key] for key in sorted(refunds)]}
        if isinstance(order.get("refunds"), list) and _amounts(order, "total") == _amounts(whole, "amount"):
            return whole
    raise RefundsDisagree("WooCommerce's list of the order's refunds is not the one that the order shows.")


def _amounts(order: Json, name: str) -> dict[int, Decimal]:
    return {refund.id("id"): abs(refund.number(name)) for refund in Fields(order).each("refunds")}


def _renumbers(client: Client) -> bool:
    order = newest(client)
    return order is not None and number_of(order) != str(order["id"])
