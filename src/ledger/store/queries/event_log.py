"""Events as they were written, for reports and checks. A decision loads its streams through `Transaction`."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from ledger.domain.order_stream.events import Event
from ledger.store.connection import Connection, scan
from ledger.store.mapper import MAPPER
from ledger.store.streams import CUSTOMER
from ledger.store.unreadable import Reading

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
        with Reading(self.stream):
            return MAPPER.decode(self.name, self.data)

    def as_json(self) -> dict[str, Any]:
        place = {"type": self.name, "version": self.version}
        return {**place, **json.loads(self.data), "stream": self.stream, "hash": self.hash}


def entries_of(connection: Connection, stream: str) -> list[Entry]:
    rows = connection.execute(f"{SELECT_EVENTS} WHERE stream = %s ORDER BY version", [stream])
    return [Entry(*row) for row in rows]


def streams(connection: Connection, start: str = "", end: str | None = None) -> Iterator[list[Entry]]:
    """From the name `start`, up to but not including `end`. In flat memory, so it needs a transaction."""
    query = f"{SELECT_EVENTS} WHERE stream >= %s AND (stream < %s OR %s) ORDER BY stream, version"
    return _by_stream(scan(connection, query, start, end, end is None))


def streams_named(connection: Connection, names: list[str]) -> Iterator[list[Entry]]:
    query = f"{SELECT_EVENTS} WHERE stream = ANY(%s) ORDER BY stream, version"
    return _by_stream(connection.execute(query, [names]))


def stream_names(connection: Connection, after: str, limit: int) -> list[str]:
    query = "SELECT DISTINCT stream FROM ledger.events WHERE stream > %s ORDER BY stream LIMIT %s"
    return [stream for (stream,) in connection.execute(query, [after, limit])]


def strikes_and_unflaggings(connection: Connection) -> list[Entry]:
    rows = connection.execute(
        f"{SELECT_EVENTS} WHERE stream LIKE %s AND name IN ('StrikeRecorded', 'CustomerUnflagged')"
        " ORDER BY stream, version",
        [f"{CUSTOMER}%"],
    )
    return [Entry(*row) for row in rows]


def _by_stream(rows: Iterable[tuple[Any, ...]]) -> Iterator[list[Entry]]:
    return (list(group) for _, group in groupby(map(Entry._make, rows), key=lambda entry: entry.stream))
