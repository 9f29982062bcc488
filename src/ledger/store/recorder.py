"""Appends to hash-chained streams, on the caller's transaction."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import psycopg
from eventsourcing.persistence import AggregateRecorder, RecordConflictError, StoredEvent

from ledger.store.connection import Connection

_APPEND = """
    WITH appended AS (
        INSERT INTO ledger.events (stream, version, name, data, hash)
        SELECT %(stream)s, *
        FROM unnest(%(versions)b::int[], %(names)b::text[], %(data)b::text[], %(hashes)b::text[])
        RETURNING stream, version, hash
    )
    INSERT INTO ledger.heads SELECT * FROM appended ORDER BY version DESC LIMIT 1
    ON CONFLICT (stream) DO UPDATE SET version = excluded.version, hash = excluded.hash
"""
_SELECT = (
    "SELECT version, name, data, hash FROM ledger.events WHERE stream = %s AND version > %s ORDER BY version"
)


class Head(NamedTuple):
    version: int = 0
    hash: str = ""


def chain_hash(previous: str, stream: str, version: int, name: str, data: str) -> str:
    return hashlib.sha256(f"{previous}\n{stream}\n{version}\n{name}\n{data}".encode()).hexdigest()


class StreamRecorder(AggregateRecorder):
    """The stock recorders lock the whole table, or commit on a connection of their own.

    This one remembers the head of each stream that it has read, and chains new events to it.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.heads: dict[str, Head] = {}

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        stream = str(stored_events[0].originator_id)
        head = self.heads.get(stream, Head())
        columns: dict[str, list[object]] = {"versions": [], "names": [], "data": [], "hashes": []}
        for event in stored_events:
            version, data = event.originator_version, event.state.decode()
            head = Head(version, chain_hash(head.hash, stream, version, event.topic, data))
            for column, value in zip(columns.values(), (version, event.topic, data, head.hash), strict=True):
                column.append(value)
        try:
            self._connection.execute(_APPEND, {"stream": stream, **columns})
        except psycopg.errors.UniqueViolation as error:
            raise RecordConflictError(stream) from error
        self.heads[stream] = head

    def select_events(
        self,
        originator_id: UUID | str,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> Sequence[StoredEvent]:
        stream = str(originator_id)
        rows = self._connection.execute(_SELECT, [stream, gt or 0]).fetchall()
        if rows:
            self.heads[stream] = Head(rows[-1][0], rows[-1][3])
        events = [
            StoredEvent(stream, version, name, data.encode())
            for version, name, data, _ in rows
            if lte is None or version <= lte
        ]
        return (events[::-1] if desc else events)[:limit]
