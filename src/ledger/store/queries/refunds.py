"""Finding refunds and quotes without loading their orders."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from psycopg import sql

from ledger.store.connection import Connection, scan
from ledger.store.projections import REFUNDS, RefundRow


def oldest_first(
    connection: Connection, filters: Mapping[str, str | bool], after: RefundRow | None, limit: int
) -> list[RefundRow]:
    """Each key of `filters` is a column of `RefundRow`. `after` is the last row of the page before."""
    conditions = [sql.SQL(" AND {} = %s").format(sql.Identifier(column)) for column in filters]
    query = REFUNDS.select + sql.SQL(
        " WHERE (proposed_at, refund_id) > (%s, %s){} ORDER BY proposed_at, refund_id LIMIT %s"
    ).format(sql.Composed(conditions))
    position = (after.proposed_at, after.refund_id) if after else ("-infinity", "")
    return [RefundRow(*row) for row in connection.execute(query, [*position, *filters.values(), limit])]


def newest_first(
    connection: Connection, column: str, value: str, before: str | None, limit: int
) -> list[RefundRow]:
    """`before` is the id of the last refund of the page before."""
    query = REFUNDS.select + sql.SQL(
        " WHERE {} = %(value)s AND (%(before)s::text IS NULL OR (proposed_at, refund_id) <"
        " (SELECT proposed_at, refund_id FROM ledger.refunds WHERE refund_id = %(before)s))"
        " ORDER BY proposed_at DESC, refund_id DESC LIMIT %(limit)s"
    ).format(sql.Identifier(column))
    rows = connection.execute(query, {"value": value, "before": before, "limit": limit})
    return [RefundRow(*row) for row in rows]


def proposals_before(connection: Connection, until: datetime) -> Iterator[tuple[datetime, str, bool]]:
    """Each one's time and order, and whether it is that order's last. It needs a transaction."""
    query = """
        SELECT proposed_at, order_id, row_number() OVER (PARTITION BY order_id ORDER BY proposed_at DESC) = 1
        FROM ledger.refunds WHERE proposed_at < %s ORDER BY 1, 2, 3"""
    return scan(connection, query, until)


def providers_given_a_leg(connection: Connection) -> set[str]:
    rows = connection.execute(
        "SELECT DISTINCT json_array_elements(ledger.fields(data) -> 'legs') ->> 'provider'"
        " FROM ledger.events WHERE name = 'RefundHeld'"
    )
    return {provider for (provider,) in rows}


def order_quoted(connection: Connection, quote_id: str) -> str | None:
    row = connection.execute("SELECT order_id FROM ledger.quotes WHERE quote_id = %s", [quote_id]).fetchone()
    return row[0] if row else None
