"""The state of the ledger, read at each scrape, so that every process reports the same."""

import logging
from collections.abc import Iterator
from datetime import datetime
from typing import get_args

import psycopg
from prometheus_client.core import GaugeMetricFamily

from ledger.domain.common.errors import Unavailable
from ledger.domain.order_stream.refund import Queue
from ledger.store.store import Store
from ledger.store.transaction import Transaction

log = logging.getLogger(__name__)

MAX_COUNTED = 100_000

# Each is a table, its time column and a condition that a partial index serves.
Backlog = tuple[str, str, str]
QUEUES: dict[str, Backlog] = {
    **{queue: ("refunds", "proposed_at", f"queue = '{queue}'") for queue in get_args(Queue)},
    "handoffs": ("cases", "opened_at", "is_open"),
}
BACKLOGS: dict[str, tuple[str, Backlog]] = {
    "unknown_outcomes": (
        "Refunds with a leg whose outcome is unknown.",
        ("refunds", "proposed_at", "status = 'unknown'"),
    ),
    "unpaid_refunds": (
        "Approved refunds that no provider has answered yet.",
        ("refunds", "proposed_at", "is_open AND queue IS NULL AND status IN ('approved', 'executing')"),
    ),
    "open_exceptions": ("Exceptions that wait for finance.", ("discrepancies", "raised_at", "is_open")),
    "undelivered_notifications": ("Notifications in the outbox.", ("notifications", "created_at", "true")),
}


class LedgerGauges:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> list[GaugeMetricFamily]:
        """With the ledger out of reach its gauges are absent: a zero would look like good news."""
        try:
            with self._store.snapshot() as transaction:
                transaction.connection.execute("SET LOCAL statement_timeout = '2s'")
                gauges = [*_queues(transaction), *_backlogs(transaction), *_switches(transaction)]
        except (Unavailable, psycopg.Error):
            log.warning("The ledger could not be read for its metrics.", exc_info=True)
            gauges = []
        return [*gauges, _gauge("database_up", "Whether this scrape could read the ledger.", bool(gauges))]


def counting(backlog: Backlog) -> str:
    table, since, condition = backlog
    return (
        f"SELECT count(*), min({since}) FROM"
        f" (SELECT {since} FROM ledger.{table} WHERE {condition} ORDER BY {since} LIMIT {MAX_COUNTED}) oldest"
    )


def _queues(transaction: Transaction) -> Iterator[GaugeMetricFamily]:
    sizes = GaugeMetricFamily("refund_ledger_queue_size", "What waits for a person.", labels=["queue"])
    ages = GaugeMetricFamily("refund_ledger_queue_oldest_seconds", "Age of the oldest.", labels=["queue"])
    for queue, backlog in QUEUES.items():
        size, age = _measure(transaction, backlog)
        sizes.add_metric([queue], size)
        ages.add_metric([queue], age)
    yield from (sizes, ages)


def _backlogs(transaction: Transaction) -> Iterator[GaugeMetricFamily]:
    for name, (meaning, backlog) in BACKLOGS.items():
        size, age = _measure(transaction, backlog)
        yield _gauge(name, meaning, size)
        yield _gauge(f"{name}_oldest_seconds", "Age of the oldest.", age)


def _switches(transaction: Transaction) -> Iterator[GaugeMetricFamily]:
    yield _gauge("paused", "Whether payouts are paused.", bool(transaction.context.admin.paused))
    for (at,) in transaction.connection.execute("SELECT at FROM ledger.last_runs WHERE name = 'sweeper'"):
        yield _gauge("sweeper_last_run_timestamp_seconds", "When a sweep last finished.", at.timestamp())


def _measure(transaction: Transaction, backlog: Backlog) -> tuple[int, float]:
    oldest: datetime | None
    [(size, oldest)] = transaction.connection.execute(counting(backlog).encode())
    return size, max(0, (transaction.clock() - oldest).total_seconds()) if oldest else 0


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"refund_ledger_{name}", meaning, value)
