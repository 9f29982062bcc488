"""Streams that cannot be read: naming them, remembering them, and walking past them.

Whatever needs one such stream fails with `Unreadable`. Whatever walks many takes a `Skipping`, and does each
stream's work inside it. The default is `STRICT`, so a result is short only if its caller is there to say so.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress

import psycopg
from pydantic import ValidationError

from ledger.domain.common.errors import InvariantBroken, Unavailable, Unreadable
from ledger.store.connection import Connection, connect
from ledger.store.streams import ADMIN, OF_AN_ORDER

MAX_LISTED = 1_000

Skipping = AbstractContextManager[object]
STRICT: Skipping = nullcontext()


class Reading:
    """Around decoding a stream's events and adding them up, which does no I/O: any error is the stream's."""

    def __init__(self, stream: str) -> None:
        self._stream = stream

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, Unreadable | MemoryError):
            raise Unreadable(self._stream, _why(error)) from error


def _why(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"its event {error.title} is malformed ({'.'.join(map(str, first['loc'])) or first['type']})"
    if isinstance(error, InvariantBroken):
        return str(error)
    return f"its events do not follow from one another ({type(error).__name__})"


class Skipped:
    """A `Skipping` that goes on with the next stream, and keeps the names of those that it left out."""

    def __init__(self, on_new: Callable[[Unreadable], None]) -> None:
        self._on_new = on_new
        self.streams: dict[str, Unreadable] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        # Every other stream is understood through the administration's.
        if not isinstance(error, Unreadable) or error.stream == ADMIN:
            return False
        if error.stream not in self.streams:
            self.streams[error.stream] = error
            self._on_new(error)
        return True

    @property
    def messages(self) -> list[str]:
        return [str(error) for error in self.streams.values()]


def remember(url: str, error: Unreadable) -> None:
    """On a connection of its own, since the finder's may be read-only or about to roll back.

    Finance's role may not write. It is told of the stream all the same.
    """
    if error.is_remembered:
        return
    error.is_remembered = True
    with suppress(Unavailable, psycopg.Error), connect(url) as connection:
        statement = "INSERT INTO ledger.unreadable_streams VALUES (%s, %s) ON CONFLICT DO NOTHING"
        connection.execute(statement, [error.stream, error.why])


def forget(connection: Connection, stream: str) -> None:
    connection.execute("DELETE FROM ledger.unreadable_streams WHERE stream = %s", [stream])


def known(connection: Connection, prefixes: Sequence[str] = ("",)) -> list[Unreadable]:
    query = "SELECT stream, why FROM ledger.unreadable_streams WHERE stream ^@ ANY(%s) ORDER BY 1 LIMIT %s"
    rows = connection.execute(query, [list(prefixes), MAX_LISTED])
    return [Unreadable(stream, why, is_remembered=True) for stream, why in rows]


def meet_known_orders(connection: Connection, skipping: Skipping) -> None:
    """For a report that reads only projections. They lack whatever could not be recorded in these streams."""
    for error in known(connection, OF_AN_ORDER):
        with skipping:
            raise error
