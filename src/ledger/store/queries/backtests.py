"""What a backtest reads when it must be quick on a ledger of any size."""

from collections.abc import Iterator
from datetime import datetime

from ledger.store.connection import Connection, scan
from ledger.store.queries.event_log import SELECT_EVENTS, Entry
from ledger.store.streams import CUSTOMER

_LATEST = "FROM ledger.refunds ORDER BY proposed_at DESC, order_id DESC LIMIT %s"


def proposals_on_latest_orders(connection: Connection, count: int) -> Iterator[tuple[datetime, str, bool]]:
    """Every proposal on the orders of the last `count`, in the form of `refunds.proposals_before`."""
    query = f"""
        SELECT proposed_at, order_id, row_number() OVER (PARTITION BY order_id ORDER BY proposed_at DESC) = 1
        FROM ledger.refunds WHERE order_id = ANY(ARRAY(SELECT order_id {_LATEST})) ORDER BY 1, 2, 3"""
    return scan(connection, query, count)


def strikes_on_latest_customers(connection: Connection, count: int) -> list[Entry]:
    """The strikes and unflaggings of the customers who made the last `count` proposals."""
    rows = connection.execute(
        f"{SELECT_EVENTS} WHERE stream = ANY(ARRAY(SELECT %s || customer_id {_LATEST}))"
        " AND name IN ('StrikeRecorded', 'CustomerUnflagged') ORDER BY stream, version",
        [CUSTOMER, count],
    )
    return [Entry(*row) for row in rows]


def has_more_proposals_than(connection: Connection, count: int) -> bool:
    return connection.execute("SELECT FROM ledger.refunds OFFSET %s LIMIT 1", [count]).rowcount > 0
