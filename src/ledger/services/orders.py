"""Orders from the shop: those that it sends, and those that it is asked for."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import reduce
from itertools import groupby
from typing import Any, Literal, TypeVar

from ledger.domain.common.errors import BadInput, Unavailable, Unreadable
from ledger.domain.order_stream.events import (
    Event,
    OrderConfirmed,
    OrderRecorded,
    ShopRefundsListed,
    ShopTotalListed,
)
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.orders.order_ids import order_meant, spellings
from ledger.domain.shop_updates.order_versions import is_older, record_order
from ledger.domain.shop_updates.partial_versions import completed
from ledger.store import personal
from ledger.store.store import Store
from ledger.store.streams import ORDER
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping

log = logging.getLogger(__name__)

Result = Literal["new", "updated", "unchanged", "older"]
Outcome = Result | BadInput
K = TypeVar("K")
# Each order comes with where it came from, such as "orders.jsonl line 7", for error messages.
Batch = Callable[[], Iterable[tuple[str, OrderRecord]]]
# Gives None if the shop has no such order, and raises `Unavailable` or `BadInput` if it cannot say.
OrderSource = Callable[[str], OrderRecord | None]
Freshness = Literal["current", "missing", "unusable", "unreachable"]


class Orders:
    def __init__(self, store: Store, source: OrderSource | None = None) -> None:
        self._store = store
        self._source = source

    @property
    def has_source(self) -> bool:
        return self._source is not None

    def get(self, order_id: str) -> OrderState:
        with self._store.read() as transaction:
            return transaction.order(order_id)

    def contact(self, state: OrderState) -> dict[str, Any]:
        """The name, email address, postcode and tracking numbers, unless they were erased."""
        with self._store.connection() as connection:
            return personal.reveal(connection, state.contact)

    def identify(self, typed: str) -> str:
        """The id of the order that someone means by `#1001` or `Order 1001`. It may not exist."""
        return order_meant(typed, self._is_recorded)

    def look_up(self, typed: str) -> tuple[str, Freshness]:
        """Like `identify`, and asks the order source for each spelling that it tries."""
        for order_id in (candidates := spellings(typed)):
            freshness = self.refresh(order_id)
            if order_id == candidates[-1] or self._is_recorded(order_id):
                break
        return order_id, freshness

    def _is_recorded(self, order_id: str) -> bool:
        with self._store.read() as transaction:
            return transaction.has_order(order_id)

    def refresh(self, order_id: str) -> Freshness:
        """Asks the order source, outside any transaction. With no source, what is recorded is current."""
        if self._source is None:
            return "current"
        try:
            record = self._source(order_id)
            # A shop that answers `#1001` with order 1001 has no order with exactly that id.
            if record is None or record.order_id in spellings(order_id)[1:]:
                return "missing"
            if record.order_id != order_id:
                raise BadInput(f"it answered with order {record.order_id!r}")
            self.record(record, keep_terms=True)
        except (Unavailable, BadInput) as error:
            log.warning("The order source did not give order %r: %s", order_id, error)
            return "unusable" if isinstance(error, BadInput) else "unreachable"
        return "current"

    def record(self, record: OrderRecord, keep_terms: bool = False) -> Result:
        def work(transaction: Transaction) -> Result:
            transaction.lock(ORDER + record.order_id)
            return _record(transaction, record, keep_terms)

        return self._store.write(work)

    def record_all(self, batch: Batch) -> Counter[Result]:
        """All or nothing. `batch` is called again if the transaction has to start over."""

        def stop_if_refused(where: str, outcome: Outcome) -> None:
            if isinstance(outcome, BadInput):
                raise BadInput(f"{where}: {outcome}")

        return self.record_each(batch, stop_if_refused)

    def record_each(
        self,
        batch: Callable[[], Iterable[tuple[K, OrderRecord]]],
        note: Callable[[K, Outcome], None],
        skipping: Skipping = STRICT,
    ) -> Counter[Result]:
        """In one transaction, which leaves out the refused orders, and which `note` can undo by raising.

        PostgreSQL cannot hold a lock for each of 100,000 orders, so a batch takes none and relies on
        the streams' versions. After a conflict, every order is read and noted again.
        """

        def work(transaction: Transaction) -> Counter[Result]:
            transaction.expect_growth()
            results: Counter[Result] = Counter()
            for key, record in batch():
                try:
                    with _refusing_the_unreadable(skipping):
                        result = _record(transaction, record)
                except BadInput as error:
                    note(key, error)
                else:
                    results[result] += 1
                    note(key, result)
                transaction.forget(ORDER + record.order_id)
            return results

        return self._store.write(work)

    def rehearse(
        self, records: Iterable[tuple[K, OrderRecord]], skipping: Skipping = STRICT
    ) -> Iterator[tuple[K, Outcome]]:
        """What recording would do, with no write and no lock. An order's versions must come together."""
        with self._store.read() as transaction:
            for order_id, versions in groupby(records, lambda each: each[1].order_id):
                try:
                    with _refusing_the_unreadable(skipping):
                        state = transaction.find_order(order_id)
                except BadInput as error:
                    yield from ((key, error) for key, _ in versions)
                    continue
                details = _details(transaction, state)
                for key, version in versions:
                    record = _whole(state, details, version)
                    try:
                        events, _ = _decide(state, details, record, transaction.clock())
                    except BadInput as error:
                        yield key, error
                        continue
                    yield key, _result(state, record, events)
                    contact = state.contact if state else None
                    state = reduce(evolve, events, state)
                    if state and state.contact != contact:
                        details = record.contact
                transaction.forget(ORDER + order_id)


@contextmanager
def _refusing_the_unreadable(skipping: Skipping) -> Iterator[None]:
    """An order that is skipped is refused like any other that an import cannot take."""
    try:
        yield
    except Unreadable as error:
        with skipping:
            raise
        raise BadInput(str(error)) from error


def _record(transaction: Transaction, record: OrderRecord, keep_terms: bool = False) -> Result:
    """Writes nothing if it raises `BadInput`."""
    state = transaction.find_order(record.order_id)
    details = _details(transaction, state)
    record = _whole(state, details, record)
    events, sealed = _decide(state, details, record, transaction.clock(), keep_terms)
    is_named = any(isinstance(event, OrderRecorded) for event in events)
    transaction.save_order(state, events, sealed if is_named else None)
    return _result(state, record, events)


def _details(transaction: Transaction, state: OrderState | None) -> dict[str, object]:
    return personal.reveal(transaction.flush(), state.contact) if state and state.contact else {}


def _whole(state: OrderState | None, details: dict[str, object], record: OrderRecord) -> OrderRecord:
    """An older version changes none of the order's fields, so it needs none filled in."""
    return record if is_older(state, record.updated_at) else completed(record, state, details)


def _decide(
    state: OrderState | None,
    details: dict[str, object],
    record: OrderRecord,
    now: datetime,
    keep_terms: bool = False,
) -> tuple[list[Event], personal.Sealed | None]:
    same_customer = state is not None and state.order.customer_id == record.customer_id
    if state and same_customer and details == record.contact:
        contact, sealed = state.contact, None
    elif state and state.is_frozen and not same_customer:
        contact, sealed = state.contact, None  # The order stays with its customer, and so do their details.
    else:
        sealed = personal.seal(record.contact)
        contact = sealed.digest if sealed else None
    events = record_order(
        state,
        record.order,
        record.refunds,
        contact,
        now,
        updated_at=record.updated_at,
        refunded_total=record.refunded_total,
        keep_terms=keep_terms,
    )
    return events, sealed


def _result(state: OrderState | None, record: OrderRecord, events: list[Event]) -> Result:
    if state is None:
        return "new"
    if is_older(state, record.updated_at):
        return "older"
    after = reduce(evolve, events, state)
    is_news = after.external.revision != state.external.revision or not all(
        isinstance(event, OrderConfirmed | ShopRefundsListed | ShopTotalListed) for event in events
    )
    return "updated" if is_news else "unchanged"
