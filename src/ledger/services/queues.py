"""What waits for a person: counts, pages, search and claims."""

from collections.abc import Collection
from datetime import timedelta

from ledger.store.projections import CaseRow, RefundRow
from ledger.store.queries import queues, refunds
from ledger.store.queries.queues import Depth, Filter
from ledger.store.store import Store

PAGE = 25
CLAIM_LIFETIME = timedelta(minutes=30)


class Queues:
    def __init__(self, store: Store) -> None:
        self._store = store

    def depths(self) -> dict[str, Depth]:
        with self._store.connection() as connection:
            return queues.depths(connection)

    def refunds(self, queue: str, wanted: Filter, limit: int = PAGE) -> list[RefundRow]:
        """Those that are due soon come first, by their dates, and then the oldest."""
        with self._store.connection() as connection:
            return queues.waiting_refunds(connection, queue, wanted, limit, self._store.clock())

    def handoffs(self, wanted: Filter, limit: int = PAGE) -> list[CaseRow]:
        """Those in which somebody may have been hurt come first, and then the oldest."""
        with self._store.connection() as connection:
            return queues.waiting_handoffs(connection, wanted, limit, self._store.clock())

    def latest(
        self, column: str, value: str, before: str | None = None, limit: int = PAGE
    ) -> list[RefundRow]:
        """The refunds of an order or a customer, newest first, from before the refund `before`."""
        with self._store.connection() as connection:
            return refunds.newest_first(connection, column, value, before, limit)

    def claimants(self, subject_ids: Collection[str]) -> dict[str, str]:
        with self._store.connection() as connection:
            return queues.claimants(connection, subject_ids, self._store.clock())

    def claim(self, subject_id: str, name: str) -> str:
        """Returns who holds it now. A claim tells colleagues to stay away; it is no lock on deciding."""
        now = self._store.clock()
        with self._store.connection() as connection:
            queues.drop_expired_claims(connection, now)
            return queues.claim(connection, subject_id, name, now + CLAIM_LIFETIME)

    def release(self, subject_id: str, name: str) -> None:
        with self._store.connection() as connection:
            queues.release(connection, subject_id, name)
