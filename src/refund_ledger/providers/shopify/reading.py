"""Fetching orders from the API, with every page of every list."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar

from pydantic import AwareDatetime

from ledger.domain.common.errors import BadInput
from refund_ledger.shops import mapping

from .client import Client, ShopifyError, checked
from .objects import Node, Object, Order, OrderMoney, Page

MAX_PAGES = 10_000
_MAX_READINGS = 3
# A search for a name also finds names that contain it.
_MAX_CANDIDATES = 500
# Any other error may be the whole shop's, and passing over every order would lose their news.
_OF_ONE_ORDER = ("malformed_answer", "other_currency", "endless_pages", "order_not_visible")

T = TypeVar("T")
M = TypeVar("M", bound=OrderMoney)


class _Change(Object):
    updated_at: AwareDatetime


class Found(Node):
    name: str
    transactions: list[Node]
    refunds: list[Node]
    disputes: list[Node]


def order_gid(number: int | str) -> str:
    return f"gid://shopify/Order/{number}"


def whole_order(client: Client, gid: str) -> Order:
    return _fetch(client, "Order", gid, Order)


def order_money(client: Client, gid: str) -> OrderMoney:
    return _fetch(client, "Payments", gid, OrderMoney)


def search(client: Client, query: str) -> Iterator[Found]:
    def page(after: str | None) -> Page[Found]:
        return checked(Page[Found], client.ask("search", "Search", query=query, after=after).get("orders"))

    return every_node(page)


def gid_named(client: Client, order_id: str) -> str | None:
    quoted = re.sub(r'[\\"]', r"\\\g<0>", order_id)
    candidates = islice(search(client, f'name:"{quoted}" OR name:"#{quoted}"'), _MAX_CANDIDATES)
    found = {each.id for each in candidates if mapping.order_id(each.name) == order_id}
    if len(found) > 1:
        raise BadInput(f"Shopify has {len(found)} orders with this name")
    return next(iter(found), None)


def or_its_fault(read: Callable[[str], T], gid: str) -> T | ShopifyError:
    """One order must not stop a pass over all. A fault is the order's only if it comes twice."""
    for _ in range(2):
        try:
            return read(gid)
        except ShopifyError as error:
            if error.code not in _OF_ONE_ORDER:
                raise
            fault = error
    return fault


def changed_since(client: Client, since: datetime) -> Iterator[Found]:
    return search(client, f"updated_at:>='{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'")


def every_node(page_after: Callable[[str | None], Page[T]], after: str | None = None) -> Iterator[T]:
    for _ in range(MAX_PAGES):
        page = page_after(after)
        yield from page.nodes
        if not page.page_info.has_next_page:
            return
        if page.page_info.end_cursor in (None, after):
            break
        after = page.page_info.end_cursor
    raise ShopifyError("endless_pages")


def visible(data: dict[str, Any]) -> dict[str, Any]:
    """Shopify gives null for an order that the app may not see, which says nothing of its refunds."""
    if not isinstance(order := data.get("order"), dict):
        advice = "The order was deleted, or is over 60 days old and the app lacks the scope read_all_orders."
        raise ShopifyError("order_not_visible", advice)
    return order


def _fetch(client: Client, operation: str, gid: str, model: type[M]) -> M:
    for _ in range(_MAX_READINGS):
        order = checked(model, visible(client.ask("order", operation, id=gid)))
        if order.id != gid:
            raise ShopifyError("other_order")
        owners: list[Node] = [
            order,
            *order.refunds,
            *(order.fulfillments if isinstance(order, Order) else ()),
        ]
        if not sum(_finish_pages(client, owner) for owner in owners):
            return order
        # Pages of two versions must not be taken for one order.
        if checked(_Change, visible(client.ask("order", "Payments", id=gid))).updated_at == order.updated_at:
            return order
    raise ShopifyError("order_keeps_changing")


def _finish_pages(client: Client, owner: Node) -> int:
    """Returns how many of its connections had more."""
    unfinished = [
        (name, page) for name, page in owner if isinstance(page, Page) and page.page_info.has_next_page
    ]
    for name, first in unfinished:
        field = str(type(owner).model_fields[name].alias)

        def page(after: str | None, field: str = field, first: Page[Any] = first) -> Page[Any]:
            if after is None:
                return first
            node = client.ask("order", field, id=owner.id, after=after).get("node")
            return checked(type(first), node.get(field) if isinstance(node, dict) else None)

        first.nodes[:] = list(every_node(page))
    return len(unfinished)
