"""The queries and mutations that the simulator answers."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from graphql import GraphQLError
from graphql.execution.values import get_directive_values

from . import mutations
from .store import Order, Store
from .views import OrderView, View, connection, gid, needing, number

# Older orders need the scope `read_all_orders`.
RECENT = timedelta(days=60)


class Roots:
    """`run_bulk` executes a bulk query, and `next_outcome` says how the next new refund ends."""

    def __init__(
        self, store: Store, run_bulk: Callable[[str], View], next_outcome: Callable[[], str]
    ) -> None:
        self._store, self._run_bulk, self._next_outcome = store, run_bulk, next_outcome
        self.refunder = mutations.Refunder(store)
        self.exports: list[bytes] = []
        self.fields = {
            "currentAppInstallation": lambda info: {
                "accessScopes": [{"handle": s} for s in info.context.scopes]
            },
            "order": needing("read_orders", self._order),
            "orders": needing("read_orders", self._orders),
            "node": needing("read_orders", self._node),
            "dispute": needing("read_shopify_payments_disputes", self._dispute),
            "refundCreate": needing("write_orders", self._refund),
            "fulfillmentOrderHold": needing("write_merchant_managed_fulfillment_orders", self._hold),
            "bulkOperationRunQuery": self._export,
            "bulkOperation": lambda info, id: {"status": "COMPLETED", "url": self._export_url(info, id)},
        }

    def _visible(self, info: Any, order: Order) -> bool:
        return "read_all_orders" in info.context.scopes or self._store.clock() - order.placed_at <= RECENT

    def _order(self, info: Any, id: str) -> View | None:
        order = self._store.orders.get(number(id))
        return OrderView(order).order() if order and self._visible(info, order) else None

    def _orders(self, info: Any, query: str = "", reverse: bool = False, **paging: Any) -> View:
        found = [
            each for each in self._store.orders.values() if self._visible(info, each) and _fits(each, query)
        ]
        found.sort(key=lambda order: order.updated_at, reverse=reverse)
        return connection([OrderView(order).order() for order in found])(info, **paging)

    def _node(self, info: Any, id: str) -> View | None:
        for order in filter(lambda order: self._visible(info, order), self._store.orders.values()):
            view = OrderView(order)
            for node in (view.order(), *map(view.refund, order.refunds), *map(view.parcel, order.parcels)):
                if node["id"] == id:
                    return node
        return None

    def _dispute(self, info: Any, id: str) -> View | None:
        for order in self._store.orders.values():
            for dispute in order.disputes:
                if gid("ShopifyPaymentsDispute", dispute.id) == id:
                    amount = {"amount": str(dispute.amount), "currencyCode": order.currency}
                    return {"type": dispute.type, "amount": amount}
        return None

    def _refund(self, info: Any, input: View) -> View:
        directive = info.schema.get_directive("idempotent")
        if not (idempotent := get_directive_values(directive, info.field_nodes[0], info.variable_values)):
            raise GraphQLError("The @idempotent directive is required for this mutation.")
        return self.refunder.create(idempotent["key"], input, self._next_outcome())

    def _hold(self, info: Any, **arguments: Any) -> View:
        return mutations.hold(self._store, number(arguments["id"]), arguments["fulfillmentHold"])

    def _export(self, info: Any, query: str, **others: object) -> View:
        rows = _rows(self._run_bulk(query)["orders"])
        self.exports.append("".join(f"{json.dumps(row)}\n" for row in rows).encode())
        return {"bulkOperation": {"id": gid("BulkOperation", len(self.exports) - 1)}, "userErrors": []}

    def _export_url(self, info: Any, id: str) -> str | None:
        return f"{info.context.base}/exports/{number(id)}" if self.exports[number(id)] else None


def _fits(order: Order, query: str) -> bool:
    """As at Shopify, a name also finds longer names."""
    if since := re.fullmatch(r"updated_at:>='(.+)'", query):
        return order.updated_at >= datetime.fromisoformat(since[1])
    names = [re.sub(r"\\(.)", r"\1", name) for name in re.findall(r'name:"((?:[^"\\]|\\.)*)"', query)]
    return not query or any(name in order.name for name in names)


def _rows(page: View, parent: str | None = None) -> Iterator[View]:
    for node in (edge["node"] for edge in page["edges"]):
        nested = {name: value for name, value in node.items() if isinstance(value, dict) and "edges" in value}
        row = {name: value for name, value in node.items() if name not in nested}
        yield row | ({"__parentId": parent} if parent else {})
        for child in nested.values():
            yield from _rows(child, node["id"])
