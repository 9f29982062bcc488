"""Finding orders, refunds and customers by what a caller says. Every look-up uses an index."""

import json
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from psycopg import sql

from ledger.domain.orders.search_terms import Term, Wanted
from ledger.store.connection import Connection
from ledger.store.projections import ORDERS, REFUNDS, OrderRow, RefundRow
from ledger.store.streams import CUSTOMER

_NEWEST_FIRST = sql.SQL(" ORDER BY placed_at DESC, order_id DESC LIMIT %s OFFSET %s")
_REFERENCES = """
    (SELECT order_id, NULL, reference, true FROM ledger.payments
     WHERE reference = ANY(%(references)s) LIMIT %(limit)s)
    UNION (SELECT order_id, CASE WHEN is_ours THEN leg_id END, reference, false FROM ledger.transfers
           WHERE reference = ANY(%(references)s) LIMIT %(limit)s)
    UNION (SELECT order_id, leg_id, reference, false FROM ledger.receipts
           WHERE reference = ANY(%(references)s) LIMIT %(limit)s)"""
# The inner limit keeps the planner from walking through every order in the hope of an early match.
_BY_CONTACT = sql.SQL(
    "SELECT found.* FROM ledger.personal_data,"
    ' LATERAL ({} WHERE contact = digest COLLATE "C" LIMIT 1) AS found'
    " WHERE terms @@ %s::tsquery LIMIT %s"
).format(ORDERS.select)


class Reference(NamedTuple):
    """A refund that was made elsewhere has no leg, and neither has a payment."""

    order_id: str
    leg_id: str | None
    reference: str
    is_payment: bool


def use_indexes(connection: Connection) -> None:
    """For the rest of the transaction. The planner cannot tell how rarely two common names come together."""
    connection.execute("SET LOCAL enable_seqscan = off")


def orders_named(connection: Connection, order_ids: Collection[str]) -> list[OrderRow]:
    query = ORDERS.select + sql.SQL(" WHERE order_id = ANY(%s)")
    return [OrderRow(*row) for row in connection.execute(query, [list(order_ids)])]


def orders_by_contact(connection: Connection, wanted: Wanted, limit: int) -> list[OrderRow]:
    """Past the limit it stops looking, so these are then not the newest."""
    every_word = " & ".join(f"({_any_of(word)})" for word in wanted.words)
    query = " | ".join(filter(None, (every_word, _any_of(wanted.whole))))
    return [OrderRow(*row) for row in connection.execute(_BY_CONTACT, [query, limit])] if query else []


def _any_of(terms: Iterable[Term]) -> str:
    # Folding leaves no quote or backslash in a term.
    return " | ".join(f"'{term.text}'{':*' if term.is_prefix else ''}" for term in terms)


def orders_of(connection: Connection, customer_id: str, limit: int, skip: int = 0) -> list[OrderRow]:
    query = ORDERS.select + sql.SQL(" WHERE customer_id = %s") + _NEWEST_FIRST
    return [OrderRow(*row) for row in connection.execute(query, [customer_id, limit, skip])]


def count_orders_of(connection: Connection, customer_id: str) -> int:
    [(count,)] = connection.execute(
        "SELECT count(*) FROM ledger.orders WHERE customer_id = %s", [customer_id]
    )
    return int(count)


def contacts(connection: Connection, orders: Iterable[OrderRow]) -> dict[str, dict[str, Any]]:
    """By their digests. Those that were erased are left out."""
    query = "SELECT digest, content FROM ledger.personal_data WHERE digest = ANY(%s)"
    rows = connection.execute(query, [[order.contact for order in orders if order.contact]])
    return {digest: json.loads(content) for digest, content in rows}


def references(connection: Connection, spellings: Collection[str], limit: int) -> list[Reference]:
    rows = connection.execute(_REFERENCES, {"references": list(spellings), "limit": limit})
    return [Reference(*row) for row in rows]


def refunds_named(connection: Connection, refund_ids: Collection[str]) -> list[RefundRow]:
    return _refunds(connection, sql.SQL("refund_id = ANY(%s)"), list(refund_ids))


def refunds_starting(connection: Connection, start: str) -> list[RefundRow]:
    """`start` has nine characters or more."""
    condition = sql.SQL("left(refund_id, 9) = left(%s, 9) AND starts_with(refund_id, %s)")
    return _refunds(connection, condition, start, start)


def refunds_ending(connection: Connection, end: str) -> list[RefundRow]:
    return _refunds(connection, sql.SQL("right(refund_id, 12) = %s"), end)


def _refunds(connection: Connection, condition: sql.SQL, *values: object) -> list[RefundRow]:
    query = REFUNDS.select + sql.SQL(" WHERE ") + condition
    return [RefundRow(*row) for row in connection.execute(query, values)]


def is_customer(connection: Connection, customer_id: str) -> bool:
    """Someone who was handed off or turned away may have no order."""
    query = """SELECT EXISTS (SELECT FROM ledger.orders WHERE customer_id = %s)
               OR EXISTS (SELECT FROM ledger.heads WHERE stream = %s)"""
    return connection.execute(query, [customer_id, CUSTOMER + customer_id]).fetchone() == (True,)
