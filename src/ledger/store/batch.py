"""Statements whose results nobody needs wait here, and travel with the next one whose result is needed.

A decision takes two round trips this way. Sending a statement at a time costs 8% more CPU, and doubles a
decision's time with the database 2 ms away. The commit travels with the writes, so no lock that they take
is held while an answer crosses the network.
"""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, NamedTuple

import psycopg
from eventsourcing.persistence import RecordConflictError
from pydantic_core import to_json

from ledger.domain.common.errors import InvariantBroken
from ledger.store.connection import Connection

Cursor = psycopg.RawCursor[tuple[Any, ...]]


class Write(NamedTuple):
    """A statement that takes its rows from `$1`, as a JSON array of objects."""

    statement: str
    rows: Sequence[Mapping[str, object]]

    def run(self, connection: Connection) -> None:
        psycopg.RawCursor(connection).execute(self.statement.encode(), [to_json(self.rows).decode()])


class Batch:
    """Parameters are `$1`, `$2` and so on. Unless it `waits`, it sends each statement at once."""

    def __init__(self, connection: Connection, waits: bool = False) -> None:
        self._connection = connection
        self._waits = waits
        self._waiting: list[tuple[Cursor, bytes, Sequence[object]]] = []

    def add(self, statement: str, *parameters: object) -> Cursor:
        """Its rows can be fetched once it has been sent."""
        cursor = psycopg.RawCursor(self._connection)
        self._waiting.append((cursor, statement.encode(), parameters))
        if not self._waits:
            self.send()
        return cursor

    def write(self, *writes: Write | None, guard: Write | None = None) -> None:
        """As one statement, so no two may change the same row. `guard` queries the rows as they were."""
        kept = [write for write in writes if write and write.rows]
        if kept:
            statement = _merged(
                tuple(write.statement for write in kept), guard.statement if guard else "SELECT"
            )
            self.add(statement, *(to_json(write.rows).decode() for write in (*kept, guard) if write))

    def stop_waiting(self) -> None:
        self._waits = False
        self.send()

    def ask(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        cursor = self.add(query, *parameters)
        self.send()
        return cursor.fetchall()

    def send(self) -> None:
        statements, self._waiting = self._waiting, []
        try:
            with self._connection.pipeline() if len(statements) > 1 else nullcontext():
                for cursor, statement, parameters in statements:
                    cursor.execute(statement, parameters, prepare=True)
        except (psycopg.errors.UniqueViolation, psycopg.errors.SerializationFailure) as error:
            raise RecordConflictError(error.diag.message_primary) from error
        except psycopg.errors.CheckViolation as error:
            raise InvariantBroken(error.diag.message_primary) from None


@lru_cache(maxsize=1_000)
def _merged(writes: tuple[str, ...], query: str) -> str:
    *numbered, last = (each.replace("$1", f"${n}") for n, each in enumerate((*writes, query), start=1))
    return f"WITH {', '.join(f'write_{n} AS ({write})' for n, write in enumerate(numbered))} {last}"
