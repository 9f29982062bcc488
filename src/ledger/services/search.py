"""Finding what a caller is ringing about."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.orders import search_terms
from ledger.domain.orders.order_ids import spellings
from ledger.store.connection import Connection
from ledger.store.projections import CaseRow, OrderRow, RefundRow
from ledger.store.queries import cases, search
from ledger.store.store import Store

PAGE = 25
MAX_FOUND = 500
MAX_LENGTH = 300

_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\u200b\u200e\u200f\ufeff]")
_REFUND_ID = re.compile(r"rf_[0-9a-f]{6,24}")
_RMA = re.compile(r"rma[\s:#-]*([0-9a-f]{12})")
_DETAILS = {
    "customer_name": "name",
    "email": "email",
    "postal_code": "postcode",
    "tracking": "tracking number",
}


class FoundOrder(NamedTuple):
    row: OrderRow
    contact: Mapping[str, Any]
    matched: str = ""


class FoundRefund(NamedTuple):
    row: RefundRow
    matched: str = ""


class FoundCustomer(NamedTuple):
    """`contact` is that of the latest order that has any."""

    customer_id: str
    contact: Mapping[str, Any]
    order_count: int


@dataclass(frozen=True)
class Found:
    """`orders` and `refunds` hold one page. `is_exact` if ids and references found all that there is."""

    customers: list[FoundCustomer] = field(default_factory=list)
    cases: list[CaseRow] = field(default_factory=list)
    orders: list[FoundOrder] = field(default_factory=list)
    refunds: list[FoundRefund] = field(default_factory=list)
    order_count: int = 0
    refund_count: int = 0
    page: int = 1
    pages: int = 1
    is_cut_short: bool = False
    is_exact: bool = True

    @property
    def count(self) -> int:
        return len(self.customers) + len(self.cases) + self.order_count + self.refund_count


class Search:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, typed: str, page: int = 1) -> Found:
        """A page past the last gives the last."""
        if len(typed) > MAX_LENGTH:
            raise BadInput(f"That is too long to search for. Use at most {MAX_LENGTH} characters.")
        text = _CONTROL.sub(" ", typed).strip()
        if not text:
            return Found()
        with self._store.snapshot() as transaction:
            search.use_indexes(transaction.connection)
            return _find(transaction.connection, text, page)

    def customer(self, customer_id: str) -> FoundCustomer:
        with self._store.connection() as connection:
            if not search.is_customer(connection, customer_id):
                raise NotFound(f"No customer has the id {customer_id}.")
            return _customer(connection, customer_id)

    def orders_of(self, customer_id: str, page: int = 1) -> list[FoundOrder]:
        """Newest first."""
        with self._store.connection() as connection:
            return _with_contacts(
                connection, search.orders_of(connection, customer_id, PAGE, (page - 1) * PAGE)
            )


def page_count(rows: int) -> int:
    return max(1, -(-rows // PAGE))


def _find(connection: Connection, text: str, page: int) -> Found:
    any_case = list(dict.fromkeys([text, text.lower(), text.upper()]))
    references = search.references(connection, any_case, MAX_FOUND + 1)
    exact = _orders_by_id(connection, text, references)
    # A number with its `#` is an order's, even where a postcode has the same digits.
    by_contact = [] if text.startswith("#") and exact else _orders_by_contact(connection, text)
    orders = list({row.order_id: row for row in (*exact, *by_contact)}.values())
    refunds = _refunds(connection, text.lower(), references)
    order_count, refund_count = min(len(orders), MAX_FOUND), min(len(refunds), MAX_FOUND)
    pages = page_count(max(order_count, refund_count))
    page = min(page, pages)
    shown = slice((page - 1) * PAGE, page * PAGE)
    case = cases.find(connection, text.lower())
    return Found(
        customers=[_customer(connection, each) for each in any_case if search.is_customer(connection, each)],
        cases=[case] if case else [],
        orders=[
            order._replace(matched=exact.get(order.row) or _details_matched(text, order.contact))
            for order in _with_contacts(connection, orders[shown])
        ],
        refunds=refunds[shown],
        order_count=order_count,
        refund_count=refund_count,
        page=page,
        pages=pages,
        is_cut_short=max(len(orders), len(refunds)) > MAX_FOUND,
        is_exact=len(orders) == len(exact),
    )


def _orders_by_id(
    connection: Connection, text: str, references: Sequence[search.Reference]
) -> dict[OrderRow, str]:
    """Each with what matched. The order whose number it is comes first."""
    numbers = {
        sign + cased
        for spelling in spellings(text)
        for cased in (spelling, spelling.upper(), spelling.lower())
        for sign in ("", "#")
    }
    matched = {
        each.order_id: f"payment {each.reference}"
        if each.is_payment
        else f"refund {each.reference}, made elsewhere"
        for each in references
        if each.leg_id is None
    } | dict.fromkeys(numbers, "order number")
    rows = _newest_first(search.orders_named(connection, matched))
    return {row: matched[row.order_id] for row in sorted(rows, key=lambda row: row.order_id not in numbers)}


def _orders_by_contact(connection: Connection, text: str) -> list[OrderRow]:
    """Ann comes before Hoffmann. An order may be listed twice."""
    rows: list[OrderRow] = []
    for inside_names in (False, True):
        if len(rows) <= MAX_FOUND:
            wanted = search_terms.wanted(text, inside_names)
            rows += _newest_first(search.orders_by_contact(connection, wanted, MAX_FOUND + 1))
    return rows


def _details_matched(text: str, contact: Mapping[str, Any]) -> str:
    details = search_terms.wanted(text, inside_names=True).details_matched(contact)
    return " and ".join(_DETAILS[name] for name in details)


def _refunds(connection: Connection, text: str, references: Sequence[search.Reference]) -> list[FoundRefund]:
    paid_under = {each.leg_id.rpartition("-")[0]: each.reference for each in references if each.leg_id}
    found = [
        FoundRefund(row, f"reference {paid_under[row.refund_id]}")
        for row in search.refunds_named(connection, paid_under)
    ]
    if _REFUND_ID.fullmatch(text):
        found += [FoundRefund(row, "refund id") for row in search.refunds_starting(connection, text)]
    if rma := _RMA.fullmatch(text):
        found += [FoundRefund(row, "RMA") for row in search.refunds_ending(connection, rma[1])]
    once_each = {each.row.refund_id: each for each in found}.values()
    return sorted(once_each, key=lambda each: (each.row.proposed_at, each.row.refund_id), reverse=True)


def _customer(connection: Connection, customer_id: str) -> FoundCustomer:
    latest = _with_contacts(connection, search.orders_of(connection, customer_id, PAGE))
    contact = next((order.contact for order in latest if order.contact.keys() - {"tracking", "links"}), {})
    return FoundCustomer(customer_id, contact, search.count_orders_of(connection, customer_id))


def _with_contacts(connection: Connection, rows: Sequence[OrderRow]) -> list[FoundOrder]:
    contacts = search.contacts(connection, rows)
    return [FoundOrder(row, contacts.get(row.contact or "", {})) for row in rows]


def _newest_first(rows: Sequence[OrderRow]) -> list[OrderRow]:
    return sorted(rows, key=lambda row: (row.placed_at, row.order_id), reverse=True)
