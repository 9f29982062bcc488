"""Checking one stream, and the rows that follow from it. `verify` compares those; `rebuild` writes them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from ledger.domain.common.errors import Unreadable
from ledger.domain.order_stream import discrepancies
from ledger.domain.past import stream as past
from ledger.domain.projections.bookings import evolve_and_book
from ledger.domain.streams import administration, customer
from ledger.store import projections
from ledger.store.connection import Connection
from ledger.store.past_rows import past_rows
from ledger.store.projections import Rows
from ledger.store.queries import integrity
from ledger.store.queries.event_log import Entry
from ledger.store.recorder import chain_hash
from ledger.store.streams import CUSTOMER, EXCEPTION, ORDER, PAST
from ledger.store.table import Row, Table
from ledger.store.unreadable import Reading


class Derived(NamedTuple):
    rows: Rows
    problems: list[str]


class Difference(NamedTuple):
    stream: str
    table: Table
    stored: set[Row]
    expected: Sequence[Row]


def derive(entries: Sequence[Entry]) -> Derived:
    last = entries[-1]
    rows: Rows = {projections.HEADS: [(last.stream, last.version, last.hash)]}
    problems = [problem] if (problem := _break_in(entries)) else []
    try:
        with Reading(last.stream):
            rows |= _rows(last.stream, entries)
    except Unreadable as error:
        problems.append(f"does not replay: {error.why:.200}")
    return Derived(rows, problems)


def differences(connection: Connection, batch: Mapping[str, Rows]) -> Iterator[Difference]:
    for table in projections.TABLES:
        prefix, column = table.stream_prefix, table.columns.index(table.owner)
        expected = {
            stream.removeprefix(prefix): rows[table] for stream, rows in batch.items() if table in rows
        }
        stored: defaultdict[str, set[Row]] = defaultdict(set)
        for row in integrity.rows_owned_by(connection, table, expected):
            stored[row[column]].add(row)
        for owner, rows in expected.items():
            if stored[owner] != set(rows):
                yield Difference(prefix + owner, table, stored[owner], rows)


def _rows(stream: str, entries: Sequence[Entry]) -> Rows:
    events = (entry.event for entry in entries)
    if stream.startswith(ORDER):
        return projections.booked_rows(evolve_and_book(None, events))
    if stream.startswith(CUSTOMER):
        return projections.customer_rows(
            stream.removeprefix(CUSTOMER), reduce(customer.evolve, events, customer.Customer())
        )
    if stream.startswith(EXCEPTION):
        return projections.discrepancy_rows(
            stream, None, reduce(discrepancies.evolve, events, discrepancies.Orderless())
        )
    if stream.startswith(PAST):
        return past_rows(stream, reduce(past.evolve, events, past.Past()))
    reduce(administration.evolve, events, None)
    return {}


def _break_in(entries: Sequence[Entry]) -> str | None:
    previous = ""
    for version, entry in enumerate(entries, start=1):
        if entry.version != version:
            return f"event {version} is missing"
        if chain_hash(previous, entry.stream, version, entry.name, entry.data) != entry.hash:
            return f"event {version} ({entry.name}) does not match its hash"
        previous = entry.hash
    return None
