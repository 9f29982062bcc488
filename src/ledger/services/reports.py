"""Recording what the shop reports about an order: one report, or a file of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.store.store import Store
from ledger.store.streams import ORDER
from ledger.store.transaction import Transaction

Report = TypeVar("Report")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Reports(Generic[Report, Result]):
    """Of one kind. `record` takes the order's id, the report and who made it."""

    store: Store
    order_of: Callable[[Transaction, Report], str]
    record: Callable[[Transaction, str, Report, str | None], Result]

    def one(self, report: Report, by: str | None) -> Result:
        def work(transaction: Transaction) -> Result:
            order_id = self.order_of(transaction, report)
            transaction.lock(ORDER + order_id)
            return self.record(transaction, order_id, report, by)

        return self.store.write(work)

    def all_or_none(self, reports: Sequence[tuple[str, Report]], by: str | None) -> list[Result]:
        """Each comes with where it came from. Like an import, it takes no lock and relies on versions."""

        def work(transaction: Transaction) -> list[Result]:
            results = []
            for where, report in reports:
                try:
                    results.append(self.record(transaction, self.order_of(transaction, report), report, by))
                except (BadInput, NotFound, Refused) as error:
                    raise BadInput(f"{where}: {error}\nNothing was recorded.") from None
            return results

        return self.store.write(work)
