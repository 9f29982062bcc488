"""Orders from the shop."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

from ledger.domain.errors import BadInput
from ledger.domain.order import OrderRecord
from ledger.domain.recording import record_order
from ledger.domain.state import OrderState
from ledger.store import personal
from ledger.store.store import Store
from ledger.store.streams import ORDER
from ledger.store.transaction import Transaction

Result = Literal["new", "updated", "unchanged"]
# Each order comes with where it came from, such as "orders.jsonl line 7", for error messages.
Batch = Callable[[], Iterable[tuple[str, OrderRecord]]]


class Orders:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, order_id: str) -> OrderState:
        with self._store.read() as transaction:
            return transaction.order(order_id)

    def record(self, record: OrderRecord) -> Result:
        def work(transaction: Transaction) -> Result:
            transaction.lock(ORDER + record.order_id)
            return _record(transaction, record)

        return self._store.write(work)

    def record_all(self, batch: Batch) -> Counter[Result]:
        """All or nothing. `batch` is called again if the transaction has to start over.

        PostgreSQL cannot hold a lock for each of 100,000 orders, so a batch takes none and relies on
        the streams' versions.
        """

        def work(transaction: Transaction) -> Counter[Result]:
            results: Counter[Result] = Counter()
            for where, record in batch():
                try:
                    results[_record(transaction, record)] += 1
                except BadInput as error:
                    raise BadInput(f"{where}: {error}") from None
                transaction.forget(ORDER + record.order_id)
            return results

        return self._store.write(work)


def _record(transaction: Transaction, record: OrderRecord) -> Result:
    state = transaction.find_order(record.order_id)
    same_customer = state is not None and state.order.customer_id == record.customer_id
    if state and same_customer and personal.reveal(transaction.connection, state.contact) == record.contact:
        contact = state.contact
    else:
        sealed = personal.seal(record.contact)
        personal.keep(transaction.connection, record.customer_id, sealed)
        contact = sealed.digest if sealed else None
    events = record_order(state, record.order, record.refunds, contact, transaction.clock())
    transaction.save_order(state, events)
    return "new" if state is None else "updated" if events else "unchanged"
