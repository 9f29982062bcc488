"""Shopify as the source of orders."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from activities.providers import UnusableOrder
from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops import mapping

from . import bulk, objects, order_api, reading
from .client import Client, ShopifyError, checked

_ABOUT_AN_ORDER = ("refunds", "order_transactions", "fulfillments", "fulfillment_events", "disputes")


class ShopifyShop:
    def __init__(self, client: Client) -> None:
        self._client = client

    def order(self, order_id: str) -> OrderRecord | None:
        gid = reading.gid_named(self._client, order_id)
        return order_api.to_record(reading.whole_order(self._client, gid)) if gid else None

    def order_named_by(self, topic: str, webhook: object) -> OrderRecord | UnusableOrder | None:
        if not isinstance(webhook, dict):
            return None
        field = "order_id" if topic.partition("/")[0] in _ABOUT_AN_ORDER or "order_id" in webhook else "id"
        is_an_order = field == "order_id" or topic.startswith("orders/") or not topic
        number = webhook.get(field)
        return self._fetch(reading.order_gid(number)) if is_an_order and type(number) is int else None

    def orders_since(self, since: datetime) -> Iterator[OrderRecord | UnusableOrder]:
        changed = reading.changed_since(self._client, since)
        return filter(None, (self._fetch(each.id, each.name, len(each.refunds)) for each in changed))

    def history(self) -> Iterator[OrderRecord | UnusableOrder]:
        for row in bulk.every_order(self._client):
            if order := _if_whole(row):
                yield _usable(order)
            elif fetched := self._fetch(checked(objects.Node, row).id, str(row.get("name") or "")):
                yield fetched

    def _fetch(self, gid: str, name: str = "", refunds: int = 0) -> OrderRecord | UnusableOrder | None:
        order = reading.or_its_fault(partial(reading.whole_order, self._client), gid)
        if not isinstance(order, ShopifyError):
            return _usable(order)
        if order.code == "order_not_visible":
            return None
        return UnusableOrder(mapping.code(mapping.order_id(name)), str(order), refunds)


def _if_whole(row: dict[str, Any]) -> objects.Order | None:
    """The export has no refund's lines, and no parcel's."""
    if row.get("refunds") or len(row.get("fulfillments") or ()) > 1:
        return None
    try:
        return checked(objects.Order, row)
    except ShopifyError:
        return None


def _usable(order: objects.Order) -> OrderRecord | UnusableOrder:
    try:
        return order_api.to_record(order)
    except (BadInput, ShopifyError) as error:
        return UnusableOrder(mapping.code(mapping.order_id(order.name)), str(error), len(order.refunds))
