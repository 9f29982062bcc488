"""Replays every stream from one snapshot, and checks its hash chain, its money and its projections."""

import contextlib
import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from ledger.domain.common.errors import LedgerError
from ledger.domain.streams.administration import Administration
from ledger.finance import closing, derived, figures
from ledger.finance.periods import Period
from ledger.store import marks, personal, projections
from ledger.store.connection import Connection, export_snapshot
from ledger.store.projections import Rows
from ledger.store.queries import heads, integrity
from ledger.store.queries.event_log import Entry, streams
from ledger.store.roles import may_read_personal_data
from ledger.store.store import Store
from ledger.store.streams import ADMIN, CUSTOMER

MAX_PROBLEMS = 1_000
STREAMS_PER_BATCH = 200
STREAMS_PER_SHARE = 4_000

Progress = Callable[[int], None]


@dataclass(frozen=True)
class Problem:
    stream: str
    detail: str


@dataclass
class Report:
    streams: int = 0
    events: int = 0
    problems: list[Problem] = field(default_factory=list)

    def add(self, stream: str, *details: str) -> None:
        self.problems += [Problem(stream, detail) for detail in details][: MAX_PROBLEMS - len(self.problems)]


def verify(
    store: Store, progress: Progress = lambda events: None, digest: str | None = None, processes: int = 1
) -> Report:
    """`digest` is one that finance kept from a close. It shows what even the database's owner rewrote.

    Up to `processes` share the streams of a large ledger, and all see the same snapshot.
    """
    report = Report()
    with store.snapshot() as transaction:
        connection = transaction.connection
        if processes > 1 and (edges := heads.every_nth_stream(connection, STREAMS_PER_SHARE)):
            _share_out(store, connection, edges, processes, report, progress)
        else:
            _check_streams(streams(connection), connection, report, progress)
        check_orphans(connection, report)
        _check_budget(connection, report)
        if may_read_personal_data(connection):
            _check_personal_data(connection, report)
        try:
            admin = transaction.context.admin
        except LedgerError:
            report.add(ADMIN, "cannot be read, so the closed months were not checked")
        else:
            _check_closings(connection, admin, digest, report)
    store.read_again(problem.stream for problem in report.problems)
    return report


def _share_out(
    store: Store, connection: Connection, edges: list[str], processes: int, report: Report, progress: Progress
) -> None:
    """The first and last shares are open-ended, so a stream that has lost its head is still in one."""
    snapshot = export_snapshot(connection)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for share in pool.map(partial(_check_share, store.url, snapshot), ["", *edges], [*edges, None]):
            report.streams += share.streams
            report.events += share.events
            for problem in share.problems:
                report.add(problem.stream, problem.detail)
            progress(share.events)


def _check_share(url: str, snapshot: str, start: str, end: str | None) -> Report:
    report = Report()
    with contextlib.closing(Store(url, pool_size=1)) as store, store.snapshot(snapshot) as transaction:
        connection = transaction.connection
        _check_streams(streams(connection, start, end), connection, report, lambda events: None)
    return report


def _check_streams(
    found: Iterable[list[Entry]], connection: Connection, report: Report, progress: Progress
) -> None:
    batch: dict[str, Rows] = {}
    for entries in found:
        stream = entries[0].stream
        batch[stream], problems = derived.derive(entries)
        report.add(stream, *problems)
        report.streams += 1
        report.events += len(entries)
        if len(batch) == STREAMS_PER_BATCH:
            _check_rows(connection, batch, report)
            batch = {}
        progress(len(entries))
    _check_rows(connection, batch, report)


def _check_rows(connection: Connection, batch: dict[str, Rows], report: Report) -> None:
    for stream, table, stored, expected in derived.differences(connection, batch):
        if table is projections.HEADS:
            report.add(
                stream, f"ends at event {expected[0][1]}, not at its head: events were removed or rewritten"
            )
        else:
            key = " ".join(map(str, min(stored ^ set(expected), key=str)[: table.key_length]))
            report.add(stream, f"projection {table.name} differs from the events at {key}")


def check_orphans(connection: Connection, report: Report) -> None:
    for table in projections.TABLES:
        for stream in integrity.removed_streams(connection, table, MAX_PROBLEMS):
            report.add(stream, f"has rows in {table.name} and no events: the stream was removed")


def _check_budget(connection: Connection, report: Report) -> None:
    """The refunds that it is summed from have been compared with the events."""
    for day, currency in integrity.wrong_auto_budgets(connection):
        report.add("auto_budget", f"{currency} on {day} differs from the refunds")
    for day, *segment in integrity.wrong_category_budgets(connection):
        report.add("category_budget", f"{'/'.join(segment)} on {day} differs from the refunds")


def _check_personal_data(connection: Connection, report: Report) -> None:
    for customer_id, digest in personal.altered(connection):
        report.add(CUSTOMER + customer_id, f"personal data {digest[:12]} does not match its digest")
    for customer_id, digest, _ in personal.misindexed(connection):
        report.add(CUSTOMER + customer_id, f"the search terms of personal data {digest[:12]} differ from it")
    for customer_id, digest, _ in marks.mismarked(connection):
        report.add(CUSTOMER + customer_id, f"the marks of personal data {digest[:12]} differ from it")


def _check_closings(connection: Connection, admin: Administration, kept: str | None, report: Report) -> None:
    if kept is not None and all(closed.digest != kept for closed in admin.closings.values()):
        report.add(ADMIN, "no closed month has that digest: the close was rewritten or removed")
    for month, closed in admin.closings.items():
        if closing.digest_of(connection, closed) != closed.digest:
            report.add(ADMIN, f"the close of {month}, or the heads kept for it, do not match its digest")
        period = Period(closed.starts_at, closed.ends_at)
        derived_now = figures.owed(connection, admin, period), figures.by_provider(connection, admin, period)
        if derived_now != (closed.figures, closed.providers):
            report.add(ADMIN, f"the bookings of {month} no longer give the figures that it was closed with")
        for stream, how in heads.tampered_since_close(connection, month, MAX_PROBLEMS):
            report.add(stream, f"was {how} after {month} was closed")
