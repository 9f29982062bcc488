"""Exceptions for finance. One is in its order's stream, or in a stream of its own if it has no order."""

from ledger.domain.common import ids
from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.common.values import Label, Value, parse
from ledger.domain.order_stream import discrepancies as rules
from ledger.domain.order_stream.events import DiscrepancyRaised
from ledger.store import personal
from ledger.store.projections import DiscrepancyRow
from ledger.store.queries import discrepancies
from ledger.store.store import Store
from ledger.store.streams import EXCEPTION
from ledger.store.transaction import Transaction


class _Resolution(Value):
    note: Label


class Exceptions:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, resolved_too: bool = False, limit: int | None = None) -> list[DiscrepancyRow]:
        with self._store.connection() as connection:
            return discrepancies.oldest_first(connection, resolved_too, limit)

    def raise_once(self, order_id: str | None, kind: str, about: str, detail: str) -> bool:
        if order_id is not None:
            change = self._store.change(
                order_id, lambda state, context: rules.discrepancy(state, kind, about, detail, context.now)
            )
            return bool(change.events)
        discrepancy_id = ids.derive("ex", "", kind, about)

        def work(transaction: Transaction) -> bool:
            transaction.lock(EXCEPTION + discrepancy_id)
            before = transaction.orderless(discrepancy_id)
            raised = DiscrepancyRaised(
                at=transaction.clock(), discrepancy_id=discrepancy_id, kind=kind, detail=detail
            )
            if not before.discrepancies:
                transaction.save_orderless(discrepancy_id, before, [raised])
            return not before.discrepancies

        return self._store.write(work)

    def resolve(self, discrepancy_id: str, by: str, note: str) -> None:
        if not note.strip():
            raise BadInput("note: say what was done about it")
        words = parse(_Resolution, {"note": note}).model_dump()

        def work(transaction: Transaction) -> None:
            connection, sealed = transaction.flush(), personal.seal(words)
            assert sealed is not None
            row = discrepancies.find(connection, discrepancy_id)
            if row is None:
                raise NotFound(f"No exception {discrepancy_id!r}.")
            stream, order_id = row.stream, row.order_id
            transaction.lock(stream)
            if order_id is None:
                before = transaction.orderless(discrepancy_id)
                events = rules.resolve(
                    before.resolved, discrepancy_id, by, sealed.digest, transaction.clock()
                )
                transaction.save_orderless(discrepancy_id, before, events)
                personal.keep(connection, stream, sealed)
            else:
                state = transaction.order(order_id)
                events = rules.resolve(state.resolved, discrepancy_id, by, sealed.digest, transaction.clock())
                transaction.save_order(state, events)
                personal.keep(connection, state.order.customer_id, sealed)

        self._store.write(work)
