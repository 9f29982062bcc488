"""Streams as they were written, and balances, as of any time."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import reduce
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from ledger.domain.common.errors import NotFound
from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.state import Balance, OrderState
from ledger.store.connection import Connection, scan
from ledger.store.mapper import MAPPER
from ledger.store.store import Store
from ledger.store.streams import ORDER

SELECT_EVENTS = "SELECT stream, version, name, data, hash FROM ledger.events"


class Entry(NamedTuple):
    """One row of `ledger.events`."""

    stream: str
    version: int
    name: str
    data: str
    hash: str

    @property
    def event(self) -> Event:
        return MAPPER.decode(self.name, self.data)

    def as_json(self) -> dict[str, Any]:
        place = {"type": self.name, "version": self.version}
        return {**place, **json.loads(self.data), "stream": self.stream, "hash": self.hash}


def replay(store: Store, stream: str, at: datetime | None = None) -> list[Entry]:
    with store.connection() as connection:
        rows = connection.execute(f"{SELECT_EVENTS} WHERE stream = %s ORDER BY version", [stream]).fetchall()
    if not rows:
        kind, _, name = stream.partition(":")
        raise NotFound(f"No {kind} {name!r} is on record.")
    return _until([Entry(*row) for row in rows], at)


def replay_all(store: Store, prefix: str = "", at: datetime | None = None) -> Iterator[list[Entry]]:
    """Stream by stream, from one snapshot."""
    with store.snapshot() as transaction:
        for entries in streams(transaction.connection):
            if entries[0].stream.startswith(prefix) and (so_far := _until(entries, at)):
                yield so_far


def streams(connection: Connection, start: str = "", end: str | None = None) -> Iterator[list[Entry]]:
    query = f"{SELECT_EVENTS} WHERE stream >= %s AND (stream < %s OR %s) ORDER BY stream, version"
    entries = map(Entry._make, scan(connection, query, start, end, end is None))
    return (list(group) for _, group in groupby(entries, key=lambda entry: entry.stream))


def balance(store: Store, order_id: str, at: datetime | None = None) -> Balance:
    entries = replay(store, ORDER + order_id, at)
    if not entries:
        raise NotFound(f"Order {order_id!r} had not been recorded by {at}.")
    return state_of(entries).balance


def state_of(entries: Sequence[Entry]) -> OrderState:
    return reduce(evolve, (entry.event for entry in entries[1:]), evolve(None, entries[0].event))


def _until(entries: list[Entry], at: datetime | None) -> list[Entry]:
    return entries if at is None else list(takewhile(lambda entry: entry.event.at <= at, entries))
