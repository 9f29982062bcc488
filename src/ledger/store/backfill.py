"""Fills the projections that a migration adds or changes, from the events that were there before it."""

from collections.abc import Collection, Iterator
from functools import reduce
from itertools import groupby

from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.projections.bookings import evolve_and_book
from ledger.domain.streams import customer
from ledger.store import marks, personal, projections
from ledger.store.connection import Connection, scan
from ledger.store.mapper import MAPPER
from ledger.store.streams import CUSTOMER, ORDER
from ledger.store.unreadable import Reading

_EVENTS = (
    "SELECT stream, name, data FROM ledger.events WHERE starts_with(stream, %s) ORDER BY stream, version"
)
_SEARCH = "0010_search.sql"
_MARKS = "0020_marks.sql"
_ADDED_BY = {
    "0005_autonomy.sql": (projections.OBSERVATIONS, projections.ORDERS),
    "0009_external_refunds.sql": (
        projections.PAYMENTS,
        projections.REFUNDS,
        projections.ORDERS,
        projections.TRANSFERS,
        projections.EXTERNAL_BOOKINGS,
        projections.LISTED_REFUNDS,
        projections.RECEIPTS,
    ),
    "0017_observations.sql": (projections.OBSERVATIONS,),
    _MARKS: (projections.EVIDENCE,),
    _SEARCH: (projections.ORDERS,),
}


def backfill(connection: Connection, migrations: Collection[str]) -> None:
    if _SEARCH in migrations:
        personal.reindex(connection)
    if _MARKS in migrations:
        marks.remark(connection)
        _backfill_strikes(connection)
    tables = {table for name in migrations for table in _ADDED_BY.get(name, ())}
    if not tables:
        return
    for name, events in _streams(connection, ORDER):
        # Unchecked, because a stream whose money does not add up is for `verify` to report.
        with Reading(name):
            rows = projections.booked_rows(evolve_and_book(None, events, evolve=evolve))
        projections.project(connection, {}, {table: rows[table] for table in tables})


def _streams(connection: Connection, prefix: str) -> Iterator[tuple[str, Iterator[Event]]]:
    """None is skipped: one that cannot be read stops the migration, or its rows would be missing for good."""
    for name, rows in groupby(scan(connection, _EVENTS, prefix), key=lambda row: row[0]):
        yield name, (MAPPER.decode(*row[1:]) for row in list(rows))


def _backfill_strikes(connection: Connection) -> None:
    for name, events in _streams(connection, CUSTOMER):
        with Reading(name):
            state = reduce(customer.evolve, events, customer.Customer())
        rows = projections.customer_rows(name.removeprefix(CUSTOMER), state)
        tables = (projections.STRIKES, projections.FLAGS)
        projections.project(connection, {}, {table: rows[table] for table in tables})
