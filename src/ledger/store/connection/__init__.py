"""Connections to PostgreSQL, with failures turned into messages that hold no password."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import psycopg
from psycopg.rows import TupleRow
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from ledger.domain.common.errors import BadInput, Unavailable, Unreadable
from ledger.store.connection.liveness import Pulse, Watched

Connection = psycopg.Connection[TupleRow]
# For callers that must outlive any failure of a query, such as a health check.
DatabaseError = psycopg.Error
CONNECT_SECONDS = 3
SCHEMA = max(file.name for file in files("ledger.store").joinpath("migrations").iterdir())


class DatabaseDown(Unavailable):
    pass


class CommitUnknown(DatabaseDown):
    """The commit was sent and not answered. A server that was only frozen carries it out when it thaws."""


def connect(url: str) -> Connection:
    try:
        return Watched.connect(url, autocommit=True, connect_timeout=CONNECT_SECONDS)
    except psycopg.OperationalError as error:
        raise _unreachable(error) from None
    except psycopg.ProgrammingError:
        raise BadInput("The database URL is malformed. Write postgresql://user:password@host/name.") from None


def declare_schema(connection: Connection) -> None:
    """The database takes events only from a connection whose release no migration has overtaken."""
    connection.execute("SELECT set_config('ledger.schema', %s, false)", [SCHEMA])


def scan(connection: Connection, query: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
    """Any number of rows in flat memory. It needs a transaction, and one scan at a time."""
    with connection.cursor("scan") as cursor:
        cursor.itersize = 2_000
        yield from cursor.execute(query.encode(), parameters)


def export_snapshot(connection: Connection) -> str:
    """A name with which `Store.snapshot` lets another process see what this transaction sees."""
    [(name,)] = connection.execute("SELECT pg_export_snapshot()")
    return str(name)


@contextmanager
def explaining_denials(
    advice: str = "Connect as the service, or have the owner run `refund-ledger migrate`, which grants.",
) -> Iterator[None]:
    try:
        yield
    except psycopg.errors.InsufficientPrivilege as error:
        raise Unavailable(
            f"This database user may not do that: {error.diag.message_primary}. {advice}"
        ) from None


class Pool:
    def __init__(self, url: str, size: int, on_unreadable: Callable[[Unreadable], None]) -> None:
        self._on_unreadable = on_unreadable
        self._pulse = Pulse(url)
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            url,
            connection_class=Watched,
            kwargs={"autocommit": True, "connect_timeout": CONNECT_SECONDS, "pulse": self._pulse},
            configure=_configure,
            min_size=1,
            max_size=size,
            timeout=5,
            # Giving up early makes the pool try afresh on demand, not after a long back-off.
            reconnect_timeout=2,
            open=True,
        )

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        if self._pulse.is_in_doubt and not self._pulse.is_back():
            raise DatabaseDown("PostgreSQL is not available: it is not answering")
        try:
            with explaining_denials(), self._pool.connection() as connection:
                yield connection
        except Unreadable as error:
            self._on_unreadable(error)
            raise
        except (PoolTimeout, PoolClosed) as error:
            self._pulse.is_in_doubt = True
            raise _unreachable(error) from None
        except (psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout) as error:
            # After a restart or a failover, the idle connections are dead too. Testing them is slow.
            if connection.closed:
                self._pool.drain()
            raise _unreachable(error) from None

    def close(self) -> None:
        self._pool.close()


def _configure(connection: Connection) -> None:
    declare_schema(connection)
    # The timeouts keep a frozen process from holding an order's lock for ever.
    connection.execute(
        "SET TIME ZONE 'UTC'; SET lock_timeout = '30s'; SET idle_in_transaction_session_timeout = '60s';"
        "SET default_transaction_isolation = 'read committed'"
    )


def _unreachable(error: psycopg.Error) -> Unavailable:
    cause = str(error).partition("\n")[0]
    return DatabaseDown(f"PostgreSQL is not available: {cause}")
