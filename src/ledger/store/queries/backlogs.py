"""How much is waiting and since when, cheaply enough to ask at every scrape of the metrics."""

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
UNDELIVERED_NOTIFICATIONS = Backlog("notifications", "created_at", "true")


def give_up_on_slow_queries(connection: Connection) -> None:
    """Until the transaction ends."""
    connection.execute("SET LOCAL statement_timeout = '2s'")


def depth(connection: Connection, backlog: Backlog) -> Depth:
    [row] = connection.execute(counting(backlog).encode())
    return Depth(*row)


def counting(backlog: Backlog) -> str:
    table, since, condition = backlog
    return (
        f"SELECT count(*), min({since}) FROM"
        f" (SELECT {since} FROM ledger.{table} WHERE {condition} ORDER BY {since} LIMIT {MAX_COUNTED}) oldest"
    )
