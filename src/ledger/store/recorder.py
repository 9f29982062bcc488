"""Reads and appends to hash-chained streams, on the caller's transaction."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from eventsourcing.persistence import AggregateRecorder, StoredEvent

from ledger.store.batch import Batch, Write
from ledger.store.streams import ADMIN

_APPEND = "INSERT INTO ledger.events SELECT * FROM json_populate_recordset(NULL::ledger.events, $1)"
_MOVE_HEAD = """INSERT INTO ledger.heads SELECT * FROM json_populate_recordset(NULL::ledger.heads, $1)
                ON CONFLICT (stream) DO UPDATE SET version = excluded.version, hash = excluded.hash"""
_SELECT = f"""SELECT stream, version, name, data, hash FROM ledger.events WHERE stream = $1
              UNION ALL SELECT stream, version, name, data, hash FROM ledger.events WHERE stream = $2
              UNION ALL SELECT stream, version, NULL, NULL, hash FROM ledger.heads WHERE stream = '{ADMIN}'"""
_SINCE = """SELECT version, name, data, hash FROM ledger.events
            WHERE stream = $1 AND version >= $2 ORDER BY version"""


class Head(NamedTuple):
    version: int = 0
    hash: str = ""


def chain_hash(previous: str, stream: str, version: int, name: str, data: str) -> str:
    return hashlib.sha256(f"{previous}\n{stream}\n{version}\n{name}\n{data}".encode()).hexdigest()


class StreamRecorder(AggregateRecorder):
    """The stock recorders lock the whole table, or commit on a connection of their own.

    This one remembers the head of each stream that it has read, and chains new events to it.
    """

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.heads: dict[str, Head] = {}
        self._read_ahead: dict[str, list[tuple[Any, ...]]] = {}
        self._admin_head: Head | None = None

    def read_ahead(self, first: str = "", second: str = "") -> None:
        """Two streams and the admin head, in one statement. It replaces whatever was read ahead before."""
        self._read_ahead, self._admin_head = {first: [], second: []}, Head()
        for stream, version, name, data, digest in self._batch.ask(_SELECT, first, second):
            if name is None:
                self._admin_head = Head(version, digest)
            else:
                self._read_ahead[stream].append((version, name, data, digest))

    def admin_head(self) -> Head:
        if self._admin_head is None:
            self.read_ahead()
        return self._admin_head or Head()

    def events_after(self, stream: str, known: Head) -> list[StoredEvent] | None:
        """None if the stream does not hold `known`, as after a restore or in an older snapshot."""
        rows = self._batch.ask(_SINCE, stream, known.version)
        if not rows or Head(rows[0][0], rows[0][3]) != known:
            return None
        self.heads[stream] = Head(rows[-1][0], rows[-1][3])
        return [StoredEvent(stream, version, name, data.encode()) for version, name, data, _ in rows[1:]]

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        stream = str(stored_events[0].originator_id)
        head, rows = self.heads.get(stream, Head()), []
        for event in stored_events:
            version, name, data = event.originator_version, event.topic, event.state.decode()
            head = Head(version, chain_hash(head.hash, stream, version, name, data))
            rows.append({"stream": stream, "version": version, "name": name, "data": data, "hash": head.hash})
        self._batch.write(Write(_APPEND, rows), Write(_MOVE_HEAD, [{"stream": stream, **head._asdict()}]))
        self.heads[stream] = head
        self._read_ahead.pop(stream, None)
        if stream == ADMIN:
            self._admin_head = None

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
        if stream not in self._read_ahead:
            self.read_ahead(stream)
        rows = sorted(self._read_ahead.pop(stream))
        if rows:
            self.heads[stream] = Head(rows[-1][0], rows[-1][3])
        events = [
            StoredEvent(stream, version, name, data.encode())
            for version, name, data, _ in rows
            if (gt or 0) < version <= (lte or version)
        ]
        return (events[::-1] if desc else events)[:limit]
