"""What staff do about a customer: lift a flag, close a case, erase their personal data."""

from psycopg import sql

from ledger.domain import customer as rules
from ledger.domain.errors import NotFound
from ledger.store import personal
from ledger.store.projections import CASES, CaseRow
from ledger.store.store import Store
from ledger.store.transaction import CUSTOMER, Transaction


class Customers:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, customer_id: str) -> rules.Customer:
        with self._store.read() as transaction:
            return transaction.customer(customer_id)

    def open_cases(self) -> list[CaseRow]:
        with self._store.connection() as connection:
            rows = connection.execute(CASES.select + sql.SQL(" WHERE is_open ORDER BY opened_at"))
            return [CaseRow(*row) for row in rows]

    def unflag(self, customer_id: str) -> None:
        def work(transaction: Transaction) -> None:
            customer = _open(transaction, customer_id)
            transaction.save_customer(customer_id, customer, rules.unflag(customer, transaction.clock()))

        self._store.write(work)

    def close_case(self, case_id: str, note: str | None = None) -> None:
        def work(transaction: Transaction) -> None:
            lookup = "SELECT customer_id FROM ledger.cases WHERE case_id = %s"
            row = transaction.connection.execute(lookup, [case_id]).fetchone()
            if row is None:
                raise NotFound(f"No case {case_id!r}.")
            customer, sealed = _open(transaction, row[0]), personal.seal({"note": note} if note else {})
            events = rules.close_case(
                customer, case_id, sealed.digest if sealed else None, transaction.clock()
            )
            personal.keep(transaction.connection, row[0], sealed)
            transaction.save_customer(row[0], customer, events)

        self._store.write(work)

    def erase(self, customer_id: str) -> int:
        """Returns how many records of personal data were deleted."""

        def work(transaction: Transaction) -> int:
            customer = _open(transaction, customer_id)
            erased = personal.erase(transaction.connection, customer_id)
            if erased:
                transaction.save_customer(
                    customer_id, customer, [rules.CustomerErased(at=transaction.clock())]
                )
            return erased

        return self._store.write(work)


def _open(transaction: Transaction, customer_id: str) -> rules.Customer:
    transaction.lock(CUSTOMER + customer_id)
    return transaction.customer(customer_id)
