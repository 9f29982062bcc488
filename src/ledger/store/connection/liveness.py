"""The client's deadline, for a server that is frozen: it acknowledges every packet, and answers nothing.

No time limit suits both a decision and a migration. So a connection that has heard nothing for a second asks,
over a new one, whether the server is working on its statement. It waits for as long as the answer is yes.
"""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import TupleRow

T = TypeVar("T")

ASK_EVERY_SECONDS = 1.0
PROBE_SECONDS = 2  # libpq's shortest `connect_timeout`
GIVE_UP_SECONDS = 4.0
# How long callers wait to hear that an outage is over. A server that is back answers well within it.
COMEBACK_SECONDS = 0.25

_WORKING = """SELECT pid FROM pg_stat_activity
              WHERE coalesce(state, '') NOT LIKE 'idle%' AND wait_event IS DISTINCT FROM 'ClientRead'"""


class Pulse:
    """What one server last said of itself. All who wait on it share one probe."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._asked_at = float("-inf")
        self._answers = True
        self._working: set[int] | None = None
        self.is_in_doubt = False

    def is_working_for(self, pid: int, since: float) -> bool:
        """By a probe that began after `since`."""
        with self._lock:
            if self._asked_at <= since:
                self._probe()
            return self._answers and (self._working is None or pid in self._working)

    def is_back(self) -> bool:
        """One caller finds out. The others do not queue behind it, so no backlog builds up in an outage."""
        if self._lock.acquire(timeout=max(0, self._asked_at + COMEBACK_SECONDS - time.monotonic())):
            try:
                if self.is_in_doubt:
                    self._probe()
            finally:
                self._lock.release()
        return not self.is_in_doubt

    def _probe(self) -> None:
        self._asked_at, self._working = time.monotonic(), None
        try:
            with _Probe.connect(self._url, autocommit=True, connect_timeout=PROBE_SECONDS) as probe:
                self._working = {pid for (pid,) in probe.execute(_WORKING)}
            self._answers = True
        except psycopg.Error as error:
            # A server that is out of connections says so, and may well be working for those that it has.
            self._answers = error.sqlstate is not None or "FATAL" in str(error)
        if self._answers:
            self.is_in_doubt = False


class _Impatient(psycopg.Connection[TupleRow]):
    """psycopg resumes a waiting operation ten times a second with nothing ready, so this needs no thread."""

    def wait(self, gen: PQGen[T], *arguments: Any, **named: Any) -> T:
        return super().wait(self._watching(gen), *arguments, **named)

    def _patience(self) -> Callable[[], bool]:
        """For one spell of silence: a function that says whether to go on waiting."""
        raise NotImplementedError

    def _watching(self, operation: PQGen[T]) -> PQGen[T]:
        may_wait, is_cut = None, False
        try:
            wanted = next(operation)
            while True:
                if ready := (yield wanted):
                    may_wait = None
                elif not (may_wait := may_wait or self._patience())():
                    is_cut = True
                    self._cut()
                wanted = operation.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result
        except psycopg.OperationalError:
            if is_cut:
                raise psycopg.OperationalError("it has stopped answering") from None
            raise

    def _cut(self) -> None:
        """libpq then sees a lost connection, which psycopg and its pool know how to clean up."""
        with suppress(OSError), socket.socket(fileno=socket.dup(self.pgconn.socket)) as ours:
            ours.shutdown(socket.SHUT_RDWR)


class _Probe(_Impatient):
    def _patience(self) -> Callable[[], bool]:
        deadline = time.monotonic() + PROBE_SECONDS
        return lambda: time.monotonic() < deadline


class Watched(_Impatient):
    _pulse: Pulse
    _pid: int

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        """A pool gives all its connections one `pulse`."""
        pulse = options.pop("pulse", None) or Pulse(conninfo)
        connection = super().connect(conninfo, **options)
        connection._pulse, connection._pid = pulse, connection.info.backend_pid
        # A pooler greets its clients with a number of its own.
        [(connection._pid,)] = connection.execute("SELECT pg_backend_pid()")
        return connection

    def _patience(self) -> Callable[[], bool]:
        heard_at = asked_at = time.monotonic()
        misses = 0

        def may_wait() -> bool:
            nonlocal heard_at, asked_at, misses
            if time.monotonic() - asked_at < ASK_EVERY_SECONDS:
                return True
            since, asked_at = asked_at, time.monotonic()
            if self._pulse.is_working_for(self._pid, since):
                heard_at, misses = time.monotonic(), 0
            else:
                misses += 1
            # One miss proves nothing: this process may itself have been stopped, with the answer waiting.
            if misses < 2 or time.monotonic() - heard_at < GIVE_UP_SECONDS:
                return True
            self._pulse.is_in_doubt = True
            return False

        return may_wait
