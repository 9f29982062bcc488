"""Finding the exceptions that were raised for finance."""

from collections.abc import Collection

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import DISCREPANCIES, DiscrepancyRow
from ledger.store.queries.event_log import SELECT_EVENTS, Entry


def oldest_first(connection: Connection, resolved_too: bool, limit: int | None) -> list[DiscrepancyRow]:
    query = DISCREPANCIES.select + sql.SQL(" WHERE is_open OR %s ORDER BY raised_at, discrepancy_id LIMIT %s")
    return [DiscrepancyRow(*row) for row in connection.execute(query, [resolved_too, limit])]


def find(connection: Connection, discrepancy_id: str) -> DiscrepancyRow | None:
    query = DISCREPANCIES.select + sql.SQL(" WHERE discrepancy_id = %s")
    row = connection.execute(query, [discrepancy_id]).fetchone()
    return DiscrepancyRow(*row) if row else None


def last_resolved(connection: Connection, limit: int) -> list[DiscrepancyRow]:
    query = DISCREPANCIES.select + sql.SQL(
        """ AS own WHERE NOT is_open ORDER BY (
            SELECT max((ledger.fields(data) ->> 'at')::timestamptz) FROM ledger.events
            WHERE stream = own.stream AND name = 'DiscrepancyResolved' AND strpos(data, discrepancy_id) > 0
        ) DESC LIMIT %s"""
    )
    return [DiscrepancyRow(*row) for row in connection.execute(query, [limit])]


def open_among(connection: Connection, ids: Collection[str]) -> set[str]:
    query = "SELECT discrepancy_id FROM ledger.discrepancies WHERE is_open AND discrepancy_id = ANY(%s)"
    return {found for (found,) in connection.execute(query, [list(ids)])}


def events_in(connection: Connection, streams: Collection[str]) -> list[Entry]:
    """Those that raise and resolve exceptions."""
    query = f"{SELECT_EVENTS} WHERE stream = ANY(%s) AND name IN ('DiscrepancyRaised', 'DiscrepancyResolved')"
    return [Entry(*row) for row in connection.execute(query, [list(streams)])]


def payments(
    connection: Connection, orders: Collection[str], references: Collection[str]
) -> list[tuple[str, str, str]]:
    """The order, provider and reference of each payment that has one of these orders or references."""
    return connection.execute(
        "SELECT order_id, provider, reference FROM ledger.payments"
        " WHERE order_id = ANY(%s) OR reference = ANY(%s) ORDER BY order_id, reference",
        [list(orders), list(references)],
    ).fetchall()
