"""The one write path: it owns the transaction and the retry."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, TypeVar

import psycopg
from eventsourcing.persistence import RecordConflictError
from psycopg import sql

from ledger.domain.common.errors import Unavailable, Unreadable
from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.provider import NO_TRAITS, Traits
from ledger.domain.streams.administration import Context
from ledger.store import unreadable
from ledger.store.batch import Batch
from ledger.store.connection import CommitUnknown, Connection, DatabaseDown, Pool, connect
from ledger.store.migrate import require_current
from ledger.store.streams import ORDER
from ledger.store.transaction import AdminCache, Saved, Transaction

MAX_ATTEMPTS = 8

T = TypeVar("T")
OrderRule = Callable[[OrderState, Context], Sequence[Event]]


class Change(NamedTuple):
    """An order after a rule ran on it."""

    state: OrderState
    events: Sequence[Event]
    context: Context


def utc_now() -> datetime:
    return datetime.now(UTC)


class Store:
    """`providers` are those that a worker can pay through. `traits` also has those that none can."""

    def __init__(
        self,
        url: str,
        providers: frozenset[str] = frozenset(),
        clock: Callable[[], datetime] = utc_now,
        pool_size: int = 10,
        traits: Mapping[str, Traits] | None = None,
    ) -> None:
        with connect(url) as connection:
            require_current(connection)
        self.url = url
        self.clock = clock
        self.traits = traits or {}
        # For logs. A transaction that changes a refund's status saves one order, once.
        self.on_commit: Callable[[Saved], None] = lambda saved: None
        self._providers = providers
        self._remember = partial(unreadable.remember, url)
        self._pool = Pool(url, pool_size, self._remember)
        self._admin_cache: AdminCache = {}

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Runs `work` in a transaction, and again from the start if another writer got in its way.

        After any other error nothing is saved, except that after `CommitUnknown` nobody knows.
        """
        for _ in range(MAX_ATTEMPTS):
            is_committing = False
            try:
                with self._pool.connection() as connection:
                    batch = Batch(connection, waits=True)
                    try:
                        batch.add("BEGIN")
                        transaction = self._transaction(connection, batch)
                        result = work(transaction)
                        batch.add("COMMIT")
                        is_committing = True
                        batch.send()
                    except (RecordConflictError, psycopg.errors.DeadlockDetected):
                        is_committing = False
                        connection.rollback()
                        continue
            except DatabaseDown as down:
                if is_committing and connection.closed:
                    raise CommitUnknown(
                        f"{down}. The change may have been saved, so look before you repeat it."
                    ) from None
                raise
            if transaction.last_saved:
                self.on_commit(transaction.last_saved)
            return result
        raise Unavailable(f"Other writers got in the way {MAX_ATTEMPTS} times. Nothing was saved; try again.")

    def change(self, order_id: str, rule: OrderRule) -> Change:
        def work(transaction: Transaction) -> Change:
            transaction.lock(ORDER + order_id)
            state, context = transaction.order(order_id), transaction.context
            events = rule(state, context)
            return Change(transaction.save_order(state, events), events, context)

        return self.write(work)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """For look-ups: each statement sees what is committed at that moment."""
        with self._pool.connection() as connection:
            yield self._transaction(connection)

    @contextmanager
    def snapshot(self, exported: str | None = None) -> Iterator[Transaction]:
        """For reports: every statement sees the same moment, while writes go on. It may be another's."""
        with self._pool.connection() as connection, connection.transaction():
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            if exported:
                connection.execute(sql.SQL("SET TRANSACTION SNAPSHOT {}").format(exported))
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield self._transaction(connection)

    def skipping(self) -> unreadable.Skipped:
        return unreadable.Skipped(self._remember)

    def unreadable_streams(self, prefixes: Sequence[str] = ("",)) -> list[Unreadable]:
        with self.connection() as connection:
            return unreadable.known(connection, prefixes)

    def read_again(self, suspects: Iterable[str] = ()) -> None:
        """Remembers the suspects that cannot be read, and forgets each stream that now can."""
        remembered = {each.stream for each in self.unreadable_streams()}
        for stream in remembered.union(suspects):
            with suppress(Unavailable), self.read() as transaction:
                transaction.require_readable(stream)
                if stream in remembered:
                    unreadable.forget(transaction.connection, stream)

    def traits_of(self, provider: str) -> Traits:
        return self.traits.get(provider, NO_TRAITS)

    def connection(self) -> AbstractContextManager[Connection]:
        return self._pool.connection()

    def close(self) -> None:
        self._pool.close()

    def _transaction(self, connection: Connection, batch: Batch | None = None) -> Transaction:
        return Transaction(connection, self.clock, self._providers, self._admin_cache, batch, self.traits)
