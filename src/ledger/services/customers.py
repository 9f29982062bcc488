"""What staff do about a customer: lift a flag, work on a case, erase their personal data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from ledger.domain.common.errors import NotFound
from ledger.domain.common.values import Label, Value, parse
from ledger.domain.order_stream.events import Event
from ledger.domain.policy.screening import most_urgent_first
from ledger.domain.streams import customer as rules
from ledger.services.case_file import CaseFile, Note, read_case, read_notes
from ledger.store import marks, personal
from ledger.store.connection import Connection
from ledger.store.projections import CaseRow, OrderRow
from ledger.store.queries import cases
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping

PAGE = 200

# Given the customer, the digest of the note and the time.
_NotedRule = Callable[[rules.Customer, str | None, datetime], Sequence[Event]]


class _Written(Value):
    note: Label | None


class Customers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, customer_id: str) -> rules.Customer:
        with self._store.read() as transaction:
            return transaction.customer(customer_id)

    def latest_orders(self, customer_id: str, limit: int, after: str | None = None) -> list[OrderRow]:
        with self._store.connection() as connection:
            return cases.latest_orders(connection, customer_id, limit, after)

    def linked(self, customer_id: str, skipping: Skipping = STRICT) -> dict[str, rules.Customer]:
        """The others who share an email address or a link with the customer, by their ids."""
        with self._store.read() as transaction:
            limits = transaction.context.policy.customers
            others = marks.linked_customers(transaction.connection, customer_id, limits)
            linked = {}
            for other in others:
                with skipping:
                    linked[other] = transaction.customer(other)
            return linked

    def open_cases(self) -> list[CaseRow]:
        with self._store.connection() as connection:
            return cases.still_open(connection)

    def reasons(self, rows: Iterable[CaseRow], skipping: Skipping = STRICT) -> dict[str, list[str]]:
        """Every reason for each case, the most urgent first. One that is skipped has only its first."""
        reasons: dict[str, list[str]] = {}
        for row in rows:
            reasons[row.case_id] = [row.why]
            with skipping:
                reasons[row.case_id] = most_urgent_first(self.get(row.customer_id).reasons_for(row.case_id))
        return reasons

    def case_file(self, case_id: str) -> CaseFile:
        with self._store.read() as transaction:
            return read_case(transaction, case_row(transaction.connection, case_id))

    def case(self, case_id: str) -> dict[str, Any]:
        """The case's file as plain data."""
        file = self.case_file(case_id)
        return (
            file.row._asdict()
            | {"conversation_id": file.conversation_id, "reasons": file.reasons, "signals": file.signals}
            | file.handoff
            | {
                "conversation": [
                    turn.model_dump(exclude={"entry"}, exclude_defaults=True) for turn in file.conversation
                ],
                "notes": [note._asdict() for note in file.notes],
                "refunds": [view.refund_id for view in file.refunds],
            }
        )

    def notes(self, customer_id: str) -> list[Note]:
        """All that staff wrote about the customer, on cases and on flags, oldest first."""
        with self._store.read() as transaction:
            return list(read_notes(transaction.connection, transaction.customer(customer_id)))

    def with_cases_or_notes(self) -> Iterator[str]:
        """The customers' ids, a page at a time."""
        after = ""
        while True:
            with self._store.connection() as connection:
                page = cases.customers_with_cases_or_notes(connection, after, PAGE)
            yield from page
            if len(page) < PAGE:
                return
            after = page[-1]

    def unflag(self, customer_id: str, note: str | None = None, by: str | None = None) -> None:
        self._write_down(customer_id, note, lambda state, digest, now: rules.unflag(state, now, digest, by))

    def add_note(self, case_id: str, note: str, by: str | None = None) -> None:
        self._write_down(
            self._customer_of(case_id),
            note,
            lambda state, digest, now: rules.note_case(state, case_id, digest, now, by),
        )

    def close_case(self, case_id: str, note: str | None = None, by: str | None = None) -> None:
        self._write_down(
            self._customer_of(case_id),
            note,
            lambda state, digest, now: rules.close_case(state, case_id, digest, now, by),
        )

    def erase(self, customer_id: str) -> int:
        """Returns how many records of personal data were deleted."""

        def work(transaction: Transaction) -> int:
            customer = _open(transaction, customer_id)
            erased = personal.erase(transaction.flush(), customer_id)
            if erased:
                transaction.save_customer(
                    customer_id, customer, [rules.CustomerErased(at=transaction.clock())]
                )
            return erased

        return self._store.write(work)

    def _customer_of(self, case_id: str) -> str:
        with self._store.connection() as connection:
            return case_row(connection, case_id).customer_id

    def _write_down(self, customer_id: str, note: str | None, rule: _NotedRule) -> None:
        text = (parse(_Written, {"note": note}).note or "").strip()
        sealed = personal.seal({"note": text} if text else {})

        def work(transaction: Transaction) -> None:
            customer = _open(transaction, customer_id)
            events = rule(customer, sealed.digest if sealed else None, transaction.clock())
            personal.keep(transaction.flush(), customer_id, sealed)
            transaction.save_customer(customer_id, customer, events)

        self._store.write(work)


def _open(transaction: Transaction, customer_id: str) -> rules.Customer:
    transaction.lock(CUSTOMER + customer_id)
    return transaction.customer(customer_id)


def case_row(connection: Connection, case_id: str) -> CaseRow:
    row = cases.find(connection, case_id)
    if row is None:
        raise NotFound(f"No case {case_id!r}.")
    return row
