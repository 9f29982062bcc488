"""What staff do about a customer: lift a flag, close a case, erase their personal data."""

from typing import Any

from ledger.domain.common.errors import NotFound
from ledger.domain.streams import customer as rules
from ledger.store import personal
from ledger.store.connection import Connection
from ledger.store.projections import CaseRow
from ledger.store.queries import cases
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER
from ledger.store.transaction import Transaction


class Customers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, customer_id: str) -> rules.Customer:
        with self._store.read() as transaction:
            return transaction.customer(customer_id)

    def open_cases(self) -> list[CaseRow]:
        with self._store.connection() as connection:
            return cases.still_open(connection)

    def case(self, case_id: str) -> dict[str, Any]:
        """The handoff: why a person is needed, and the latest intent, order and steps taken."""
        with self._store.read() as transaction:
            row = _case_row(transaction.connection, case_id)
            customer = transaction.customer(row.customer_id)
            history = customer.history_of(case_id)
            handoff: dict[str, Any] = {}
            for entry in history:
                handoff |= personal.reveal(transaction.connection, entry.details)
        return (
            row._asdict()
            | {"conversation_id": customer.cases[case_id].conversation_id}
            | {"reasons": [entry.why for entry in history], "intent": handoff.pop("topic", None)}
            | handoff
        )

    def unflag(self, customer_id: str) -> None:
        def work(transaction: Transaction) -> None:
            customer = _open(transaction, customer_id)
            transaction.save_customer(customer_id, customer, rules.unflag(customer, transaction.clock()))

        self._store.write(work)

    def close_case(self, case_id: str, note: str | None = None, by: str | None = None) -> None:
        def work(transaction: Transaction) -> None:
            customer_id = _case_row(transaction.flush(), case_id).customer_id
            customer, sealed = _open(transaction, customer_id), personal.seal({"note": note} if note else {})
            events = rules.close_case(
                customer, case_id, sealed.digest if sealed else None, transaction.clock(), by
            )
            personal.keep(transaction.flush(), customer_id, sealed)
            transaction.save_customer(customer_id, customer, events)

        self._store.write(work)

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


def _open(transaction: Transaction, customer_id: str) -> rules.Customer:
    transaction.lock(CUSTOMER + customer_id)
    return transaction.customer(customer_id)


def _case_row(connection: Connection, case_id: str) -> CaseRow:
    row = cases.find(connection, case_id)
    if row is None:
        raise NotFound(f"No case {case_id!r}.")
    return row
