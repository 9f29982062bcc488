"""Finding the support cases that conversations were handed off to."""

from collections.abc import Sequence

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import CASES, ORDERS, CaseRow, OrderRow
from ledger.store.streams import CUSTOMER

MAX_REFUNDS_LISTED = 100


def still_open(connection: Connection) -> list[CaseRow]:
    rows = connection.execute(CASES.select + sql.SQL(" WHERE is_open ORDER BY opened_at"))
    return [CaseRow(*row) for row in rows]


def find(connection: Connection, case_id: str) -> CaseRow | None:
    row = connection.execute(CASES.select + sql.SQL(" WHERE case_id = %s"), [case_id]).fetchone()
    return CaseRow(*row) if row else None


def refunds(
    connection: Connection, case: CaseRow, conversation_ids: Sequence[str], started: Sequence[str]
) -> list[tuple[str, str]]:
    """The id and order of each refund that staff `started`, or that the conversations asked for."""
    return connection.execute(
        "SELECT refund_id, order_id FROM ledger.refunds"
        " WHERE refund_id = ANY(%s) OR (customer_id = %s AND conversation_id = ANY(%s))"
        " ORDER BY proposed_at, refund_id LIMIT %s",
        [list(started), case.customer_id, list(conversation_ids), MAX_REFUNDS_LISTED],
    ).fetchall()


def latest_orders(
    connection: Connection, customer_id: str, limit: int, after: str | None = None
) -> list[OrderRow]:
    """Nothing comes `after` an order that is not this customer's, whether or not it exists."""
    query = ORDERS.select + sql.SQL(
        """ WHERE customer_id = %(customer_id)s AND (%(after)s::text IS NULL OR (placed_at, order_id) < (
                SELECT placed_at, order_id FROM ledger.orders
                WHERE customer_id = %(customer_id)s AND order_id = %(after)s))
            ORDER BY placed_at DESC, order_id DESC LIMIT %(limit)s"""
    )
    rows = connection.execute(query, {"customer_id": customer_id, "after": after, "limit": limit})
    return [OrderRow(*row) for row in rows]


def customers_with_cases_or_notes(connection: Connection, after: str, limit: int) -> list[str]:
    rows = connection.execute(
        "SELECT DISTINCT stream FROM ledger.events WHERE stream > %s AND stream < %s"
        " AND name IN ('CaseOpened', 'CustomerUnflagged') ORDER BY stream LIMIT %s",
        [CUSTOMER + after, CUSTOMER[:-1] + chr(ord(CUSTOMER[-1]) + 1), limit],
    )
    return [stream.removeprefix(CUSTOMER) for (stream,) in rows]
