"""The state of the ledger, read at each scrape, so that every process reports the same."""

import logging
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily

from ledger.domain.common.errors import Unavailable
from ledger.store.connection import DatabaseError
from ledger.store.queries import backlogs, last_runs
from ledger.store.queries.backlogs import Backlog
from ledger.store.store import Store
from ledger.store.transaction import Transaction

log = logging.getLogger(__name__)

BACKLOGS: dict[str, tuple[str, Backlog]] = {
    "unknown_outcomes": ("Refunds with a leg whose outcome is unknown.", backlogs.UNKNOWN_OUTCOMES),
    "unpaid_refunds": ("Approved refunds that no provider has answered yet.", backlogs.UNPAID_REFUNDS),
    "open_exceptions": ("Exceptions that wait for finance.", backlogs.OPEN_EXCEPTIONS),
    "unreadable_streams": ("Streams that a process could not read.", backlogs.UNREADABLE_STREAMS),
    "undelivered_notifications": ("Notifications in the outbox.", backlogs.UNDELIVERED_NOTIFICATIONS),
}


class LedgerGauges:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> list[GaugeMetricFamily]:
        """With the ledger out of reach its gauges are absent: a zero would look like good news."""
        try:
            with self._store.snapshot() as transaction:
                backlogs.give_up_on_slow_queries(transaction.connection)
                gauges = [*_queues(transaction), *_backlogs(transaction), *_switches(transaction)]
        except (Unavailable, DatabaseError):
            log.warning("The ledger could not be read for its metrics.", exc_info=True)
            gauges = []
        return [*gauges, _gauge("database_up", "Whether this scrape could read the ledger.", bool(gauges))]


def _queues(transaction: Transaction) -> Iterator[GaugeMetricFamily]:
    sizes = GaugeMetricFamily("refund_ledger_queue_size", "What waits for a person.", labels=["queue"])
    ages = GaugeMetricFamily("refund_ledger_queue_oldest_seconds", "Age of the oldest.", labels=["queue"])
    for queue, backlog in backlogs.QUEUES.items():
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
    suspended = transaction.context.admin.autonomy.suspended
    yield _gauge(
        "autonomy_suspended", "Whether overdue audits have stopped automatic refunds.", bool(suspended)
    )
    if at := last_runs.last(transaction.connection, "sweeper"):
        yield _gauge("sweeper_last_run_timestamp_seconds", "When a sweep last finished.", at.timestamp())
    # Not a counter: this happens just after an upgrade, when a new process has yet to be scraped.
    at = last_runs.last(transaction.connection, "stuck_workflow")
    meaning = "When a workflow was last ended because its tasks kept failing."
    yield _gauge("stuck_workflow_last_ended_timestamp_seconds", meaning, at.timestamp() if at else 0)


def _measure(transaction: Transaction, backlog: Backlog) -> tuple[int, float]:
    size, oldest = backlogs.depth(transaction.connection, backlog)
    return size, max(0, (transaction.clock() - oldest).total_seconds()) if oldest else 0


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"refund_ledger_{name}", meaning, value)
