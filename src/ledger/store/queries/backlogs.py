"""How much is waiting and since when, cheaply enough to ask at every scrape of the metrics."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, get_args

from ledger.domain.order_stream.refund import Queue
from ledger.store.connection import Connection
from ledger.store.queries.queues import HANDOFFS, Depth

MAX_COUNTED = 100_000


class Backlog(NamedTuple):
    """A partial index must serve the `condition`."""

    table: str
    time_column: str
    condition: str


QUEUES = {
    **{queue: Backlog("refunds", "proposed_at", f"queue = '{queue}'") for queue in get_args(Queue)},
    HANDOFFS: Backlog("cases", "opened_at", "is_open"),
}
UNKNOWN_OUTCOMES = Backlog("refunds", "proposed_at", "status = 'unknown'")
UNPAID_REFUNDS = Backlog(
    "refunds", "proposed_at", "is_open AND queue IS NULL AND status IN ('approved', 'executing')"
)
OPEN_EXCEPTIONS = Backlog("discrepancies", "raised_at", "is_open")
UNREADABLE_STREAMS = Backlog("unreadable_streams", "found_at", "true")
UNDELIVERED_NOTIFICATIONS = Backlog("notifications", "created_at", "true")


def give_up_on_slow_queries(connection: Connection) -> None:
    """Until the transaction ends."""
    connection.execute("SET LOCAL statement_timeout = '2s'")


def depth(connection: Connection, backlog: Backlog) -> Depth:
    [row] = connection.execute(counting(backlog).encode())
    return Depth(*row)


class Retried(NamedTuple):
    """A work queue. `retried` counts what has been tried more than once, and is still there."""

    waiting: int = 0
    oldest: datetime | None = None
    retried: int = 0


def due_reads(connection: Connection) -> dict[str, Retried]:
    """By provider."""
    rows = connection.execute(
        "SELECT provider, count(*), min(asked_at), count(*) FILTER (WHERE attempts > 1)"
        " FROM ledger.due_reads GROUP BY provider"
    )
    return {provider: Retried(*figures) for provider, *figures in rows}


def notifications(connection: Connection) -> Retried:
    [row] = connection.execute(
        "SELECT count(*), min(created_at), count(*) FILTER (WHERE attempts > 1) FROM ledger.notifications"
    )
    return Retried(*row)


def followed_providers(connection: Connection) -> set[str]:
    return {provider for (provider,) in connection.execute("SELECT provider FROM ledger.sync_cursors")}


def oldest_refunds(connection: Connection, of: Sequence[Backlog], limit: int) -> list[tuple[str, str]]:
    """Each one's order and id. Those whose outcome is unknown come first."""
    conditions = " OR ".join(backlog.condition for backlog in of)
    return connection.execute(
        f"SELECT order_id, refund_id FROM ledger.refunds WHERE is_open AND ({conditions})"
        " ORDER BY status <> 'unknown', proposed_at LIMIT %s".encode(),
        [limit],
    ).fetchall()


def counting(backlog: Backlog) -> str:
    table, since, condition = backlog
    return (
        f"SELECT count(*), min({since}) FROM"
        f" (SELECT {since} FROM ledger.{table} WHERE {condition} ORDER BY {since} LIMIT {MAX_COUNTED}) oldest"
    )
