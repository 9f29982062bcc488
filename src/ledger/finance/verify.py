"""Replays every stream from one snapshot, and checks its hash chain, its money and its projections."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import reduce
from itertools import groupby

from psycopg import sql

from ledger.domain import administration, customer
from ledger.domain.errors import LedgerError
from ledger.domain.invariants import evolve_checked
from ledger.finance.replay import Entry
from ledger.store import projections
from ledger.store.connection import Connection
from ledger.store.personal import digest_of
from ledger.store.projections import Row, Rows, Table
from ledger.store.recorder import chain_hash
from ledger.store.store import Store
from ledger.store.transaction import CUSTOMER, ORDER

MAX_PROBLEMS = 1_000
_STREAMS_PER_BATCH = 200
_HEADS = Table("heads", ("stream", "version", "hash"), owner="stream")
_PREFIXES = {"order_id": ORDER, "customer_id": CUSTOMER, "stream": ""}
_TABLES = (_HEADS, *projections.TABLES)


@dataclass(frozen=True)
class Problem:
    stream: str
    detail: str


@dataclass
class Report:
    streams: int = 0
    events: int = 0
    problems: list[Problem] = field(default_factory=list)

    def add(self, stream: str, detail: str) -> None:
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(Problem(stream, detail))


def verify(store: Store, progress: Callable[[int], None] = lambda events: None) -> Report:
    report = Report()
    spent: Counter[tuple[date, str]] = Counter()
    with store.snapshot() as transaction:
        connection = transaction.connection
        batch: dict[str, Rows] = {}
        for stream, group in groupby(_entries(connection), key=lambda entry: entry.stream):
            entries = list(group)
            report.streams += 1
            report.events += len(entries)
            batch[stream] = _check_stream(stream, entries, spent, report)
            if len(batch) == _STREAMS_PER_BATCH:
                _check_rows(connection, batch, report)
                batch = {}
            progress(len(entries))
        _check_rows(connection, batch, report)
        _check_orphans(connection, report)
        _check_budget(connection, spent, report)
        _check_personal_data(connection, report)
    return report


def _entries(connection: Connection) -> Iterator[Entry]:
    query = "SELECT stream, version, name, data, hash FROM ledger.events ORDER BY stream, version"
    return map(Entry._make, _scan(connection, query))


def _scan(connection: Connection, query: str) -> Iterator[tuple[str, ...]]:
    with connection.cursor("verify") as cursor:
        cursor.itersize = 2_000
        yield from cursor.execute(query.encode())


def _check_stream(
    stream: str, entries: list[Entry], spent: Counter[tuple[date, str]], report: Report
) -> Rows:
    """Returns the rows that the stream should have given rise to."""
    if break_in_chain := _break_in(entries):
        report.add(stream, break_in_chain)
    head: Rows = {_HEADS: [(stream, entries[-1].version, entries[-1].hash)]}
    events = (entry.event for entry in entries)
    try:
        if stream.startswith(ORDER) and (state := reduce(evolve_checked, events, None)):
            for refund in state.refunds.values():
                spent[refund.proposed_at.date(), state.order.currency] += refund.auto_amount
            return head | projections.order_rows(state)
        if stream.startswith(CUSTOMER):
            name = stream.removeprefix(CUSTOMER)
            return head | projections.customer_rows(
                name, reduce(customer.evolve, events, customer.Customer())
            )
        reduce(administration.evolve, events, None)
    except (LedgerError, ValueError, KeyError, StopIteration) as error:
        report.add(stream, f"does not replay: {error!r:.200}")
    return head


def _break_in(entries: Iterable[Entry]) -> str | None:
    previous = ""
    for version, entry in enumerate(entries, start=1):
        if entry.version != version:
            return f"event {version} is missing"
        if chain_hash(previous, entry.stream, version, entry.name, entry.data) != entry.hash:
            return f"event {version} ({entry.name}) does not match its hash"
        previous = entry.hash
    return None


def _check_rows(connection: Connection, batch: dict[str, Rows], report: Report) -> None:
    for table in _TABLES:
        prefix = _PREFIXES[table.owner]
        expected = {
            stream.removeprefix(prefix): rows[table] for stream, rows in batch.items() if table in rows
        }
        query = table.select + sql.SQL(" WHERE {} = ANY(%s)").format(sql.Identifier(table.owner))
        stored: defaultdict[str, set[Row]] = defaultdict(set)
        for row in connection.execute(query, [list(expected)]):
            stored[row[table.columns.index(table.owner)]].add(row)
        for owner, rows in expected.items():
            if differing := stored[owner] ^ set(rows):
                report.add(
                    prefix + owner, _describe(table, rows[0] if table is _HEADS else min(differing, key=str))
                )


def _describe(table: Table, row: Row) -> str:
    if table is _HEADS:
        return f"ends at event {row[1]}, not at its recorded head: events were removed or rewritten"
    return f"projection {table.name} differs from the events at {row[table.key_length - 1]}"


def _check_orphans(connection: Connection, report: Report) -> None:
    for table in _TABLES:
        query = sql.SQL(
            "SELECT DISTINCT {prefix} || t.{owner} FROM {table} AS t"
            " WHERE NOT EXISTS (SELECT FROM ledger.events AS e WHERE e.stream = {prefix} || t.{owner})"
            " LIMIT {most}"
        ).format(
            prefix=_PREFIXES[table.owner],
            owner=sql.Identifier(table.owner),
            table=sql.Identifier("ledger", table.name),
            most=MAX_PROBLEMS,
        )
        for (stream,) in connection.execute(query):
            report.add(stream, f"has rows in {table.name} and no events: the stream was removed")


def _check_budget(connection: Connection, spent: Counter[tuple[date, str]], report: Report) -> None:
    rows = connection.execute("SELECT day, currency, spent FROM ledger.auto_budget")
    stored = Counter({(day, currency): amount for day, currency, amount in rows})
    for day, currency in sorted((stored - spent) + (spent - stored)):
        report.add(
            "auto_budget",
            f"{currency} on {day} differs from the events",
        )


def _check_personal_data(connection: Connection, report: Report) -> None:
    query = "SELECT customer_id, digest, salt, content FROM ledger.personal_data"
    for customer_id, digest, salt, content in _scan(connection, query):
        if digest_of(salt, content) != digest:
            report.add(CUSTOMER + customer_id, f"personal data {digest[:12]} does not match its digest")
