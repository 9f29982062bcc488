"""Fills the projections that a migration adds or changes, from the events that were there before it."""

from collections.abc import Collection
from itertools import groupby

from ledger.domain.order_stream.evolve import evolve
from ledger.domain.projections.bookings import evolve_and_book
from ledger.store import personal, projections
from ledger.store.connection import Connection, scan
from ledger.store.mapper import MAPPER
from ledger.store.streams import ORDER

_SEARCH = "0010_search.sql"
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
    _SEARCH: (projections.ORDERS,),
}


def backfill(connection: Connection, migrations: Collection[str]) -> None:
    if _SEARCH in migrations:
        personal.reindex(connection)
    tables = {table for name in migrations for table in _ADDED_BY.get(name, ())}
    if not tables:
        return
    query = (
        "SELECT stream, name, data FROM ledger.events WHERE starts_with(stream, %s) ORDER BY stream, version"
    )
    for _, stream in groupby(scan(connection, query, ORDER), key=lambda row: row[0]):
        events = (MAPPER.decode(name, data) for _, name, data in stream)
        # Unchecked, because a stream whose money does not add up is for `verify` to report.
        rows = projections.booked_rows(evolve_and_book(None, events, evolve=evolve))
        projections.project(connection, {}, {table: rows[table] for table in tables})
