"""Replays every stream from one snapshot, and checks its hash chain, its money and its projections."""

import contextlib
import multiprocessing
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from psycopg import sql

from ledger.domain.common.errors import LedgerError
from ledger.domain.streams.administration import Administration
from ledger.finance import closing, derived, figures
from ledger.finance.periods import Period
from ledger.finance.replay import Entry, streams
from ledger.store import projections
from ledger.store.connection import Connection, scan
from ledger.store.personal import digest_of
from ledger.store.projections import Rows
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
        if processes > 1 and (edges := _edges(connection)):
            _share_out(store, connection, edges, processes, report, progress)
        else:
            _check_streams(streams(connection), connection, report, progress)
        check_orphans(connection, report)
        _check_budget(connection, report)
        if may_read_personal_data(connection):
            _check_personal_data(connection, report)
        try:
            admin = transaction.context.admin
        except (LedgerError, ValueError):
            report.add(ADMIN, "cannot be read, so the closed months were not checked")
        else:
            _check_closings(connection, admin, digest, report)
    return report


def _edges(connection: Connection) -> list[str]:
    numbered = "SELECT stream, row_number() OVER (ORDER BY stream) AS place FROM ledger.heads"
    query = f"SELECT stream FROM ({numbered}) AS heads WHERE place %% %s = 0 ORDER BY stream"
    return [stream for (stream,) in connection.execute(query, [STREAMS_PER_SHARE])]


def _share_out(
    store: Store, connection: Connection, edges: list[str], processes: int, report: Report, progress: Progress
) -> None:
    """The first and last shares are open-ended, so a stream that has lost its head is still in one."""
    [(snapshot,)] = connection.execute("SELECT pg_export_snapshot()")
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
        owner = sql.SQL("{} || t.{}").format(derived.PREFIXES[table.owner], sql.Identifier(table.owner))
        query = sql.SQL(
            "SELECT DISTINCT {0} FROM {1} AS t"
            " WHERE NOT EXISTS (SELECT FROM ledger.events AS e WHERE e.stream = {0}) LIMIT {2}"
        ).format(owner, sql.Identifier("ledger", table.name), MAX_PROBLEMS)
        for (stream,) in connection.execute(query):
            report.add(stream, f"has rows in {table.name} and no events: the stream was removed")


def _check_budget(connection: Connection, report: Report) -> None:
    """The refunds that it is summed from have been compared with the events."""
    query = f"""SELECT day, currency FROM ledger.auto_budget AS kept
                FULL JOIN ({projections.AUTO_BUDGET}) AS summed USING (day, currency)
                WHERE kept.spent IS DISTINCT FROM summed.spent"""
    for day, currency in connection.execute(query.encode()):
        report.add("auto_budget", f"{currency} on {day} differs from the refunds")


def _check_personal_data(connection: Connection, report: Report) -> None:
    query = "SELECT customer_id, digest, salt, content FROM ledger.personal_data"
    for customer_id, digest, salt, content in scan(connection, query):
        if digest_of(salt, content) != digest:
            report.add(CUSTOMER + customer_id, f"personal data {digest[:12]} does not match its digest")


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
        changed = connection.execute(
            """SELECT stream, CASE
                   WHEN event.hash IS NOT NULL THEN 'rewritten'
                   WHEN EXISTS (SELECT FROM ledger.events WHERE stream = head.stream) THEN 'shortened'
                   ELSE 'removed' END
               FROM ledger.closed_heads AS head LEFT JOIN ledger.events AS event USING (stream, version)
               WHERE month = %s AND event.hash IS DISTINCT FROM head.hash LIMIT %s""",
            [month, MAX_PROBLEMS],
        )
        for stream, how in changed:
            report.add(stream, f"was {how} after {month} was closed")
