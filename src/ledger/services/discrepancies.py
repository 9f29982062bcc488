"""Exceptions for finance. One is in its order's stream, or in a stream of its own if it has no order."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.common.values import Label, Value, parse
from ledger.domain.order_stream import discrepancies as rules
from ledger.domain.order_stream.events import (
    DiscrepancyRaised,
    DiscrepancyResolved,
    DiscrepancySubject,
    Event,
)
from ledger.store import personal, roles
from ledger.store.projections import DiscrepancyRow
from ledger.store.queries import discrepancies
from ledger.store.store import Store
from ledger.store.streams import EXCEPTION
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping

RECORD_FIELDS = (
    *DiscrepancyRow._fields,
    "orders",
    "payments",
    "refund_made_at",
    "resolved_by",
    "resolved_at",
    "note",
)


class _Note(Value):
    note: Label


class Resolution(NamedTuple):
    """`note` is None once its customer is erased, and for a database role that may not read it."""

    by: str
    at: datetime
    note: str | None


class Explained(NamedTuple):
    """`order_ids` has the exception's own order, or else those that have the payment that it is about.

    `payments` has that payment, or all of the order's if the exception does not say which.
    """

    row: DiscrepancyRow
    subject: DiscrepancySubject | None
    order_ids: list[str]
    payments: list[str]
    resolution: Resolution | None

    def as_record(self) -> dict[str, object]:
        made_at, resolution = self.subject.at if self.subject else None, self.resolution or (None,) * 3
        values = (*self.row, " ".join(self.order_ids), " ".join(self.payments), made_at, *resolution)
        return dict(zip(RECORD_FIELDS, values, strict=True))


class Exceptions:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(self, resolved_too: bool = False, limit: int | None = None) -> list[DiscrepancyRow]:
        with self._store.connection() as connection:
            return discrepancies.oldest_first(connection, resolved_too, limit)

    def resolved(self, limit: int) -> list[DiscrepancyRow]:
        """Those that were resolved last come first."""
        with self._store.connection() as connection:
            return discrepancies.last_resolved(connection, limit)

    def get(self, discrepancy_id: str) -> Explained:
        with self._store.connection() as connection:
            row = discrepancies.find(connection, discrepancy_id)
        if row is None:
            raise NotFound(f"No exception {discrepancy_id!r}.")
        return self.explain([row])[0]

    def explain(self, rows: Sequence[DiscrepancyRow], skipping: Skipping = STRICT) -> list[Explained]:
        """One whose event is skipped is still there, without its subject or its resolution."""
        subjects: dict[str, DiscrepancySubject] = {}
        resolutions: dict[str, Resolution] = {}
        wanted = {row.discrepancy_id for row in rows}
        with self._store.connection() as connection:
            may_read = roles.may_read_personal_data(connection)
            events: list[Event] = []
            for entry in discrepancies.events_in(connection, {row.stream for row in rows}):
                with skipping:
                    events.append(entry.event)
            for event in events:
                if isinstance(event, DiscrepancyRaised) and event.subject:
                    subjects[event.discrepancy_id] = event.subject
                elif isinstance(event, DiscrepancyResolved) and event.discrepancy_id in wanted:
                    note = personal.reveal(connection, event.note if may_read else None).get("note")
                    resolutions[event.discrepancy_id] = Resolution(event.by, event.at, note)
            named = {subject.payment for subject in subjects.values() if subject.payment}
            payments = discrepancies.payments(
                connection, {row.order_id for row in rows if row.order_id}, named
            )
        of_order, orders_with = defaultdict(list), defaultdict(list)
        for order_id, provider, reference in payments:
            of_order[order_id].append(reference)
            orders_with[provider, reference].append(order_id)

        def explained(row: DiscrepancyRow) -> Explained:
            subject, order_ids = subjects.get(row.discrepancy_id), [row.order_id] if row.order_id else []
            references = of_order[row.order_id or ""]
            if subject and subject.payment:
                order_ids = order_ids or orders_with[subject.provider, subject.payment]
                references = [subject.payment]
            return Explained(row, subject, order_ids, references, resolutions.get(row.discrepancy_id))

        return [explained(row) for row in rows]

    def raise_once(
        self,
        order_id: str | None,
        kind: str,
        about: str,
        detail: str,
        subject: DiscrepancySubject | None = None,
    ) -> bool:
        if order_id is not None:
            change = self._store.change(
                order_id,
                lambda state, context: rules.discrepancy(state, kind, about, detail, context.now, subject),
            )
            return bool(change.events)
        discrepancy_id = rules.id_of(None, kind, about)

        def work(transaction: Transaction) -> bool:
            transaction.lock(EXCEPTION + discrepancy_id)
            before = transaction.orderless(discrepancy_id)
            raised = DiscrepancyRaised(
                at=transaction.clock(),
                discrepancy_id=discrepancy_id,
                kind=kind,
                detail=detail,
                subject=subject,
            )
            if not before.discrepancies:
                transaction.save_orderless(discrepancy_id, before, [raised])
            return not before.discrepancies

        return self._store.write(work)

    def resolve(self, discrepancy_id: str, by: str, note: str) -> None:
        if not note.strip():
            raise BadInput("note: say what was done about it")
        words = parse(_Note, {"note": note}).model_dump()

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
