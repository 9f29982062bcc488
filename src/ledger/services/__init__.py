"""The ledger's use cases. Each loads, calls a rule and saves."""

from ledger.services.administration import Administrator
from ledger.services.customers import Customers
from ledger.services.discrepancies import Exceptions
from ledger.services.guardrails import Guardrails
from ledger.services.intake import Intake
from ledger.services.orders import Orders, OrderSource
from ledger.services.outcomes import Outcomes
from ledger.services.queues import Queues
from ledger.services.refunds import Refunds
from ledger.services.screener import Screener
from ledger.services.search import Search
from ledger.services.shadow import Shadow
from ledger.services.sign_ins import SignIns
from ledger.store.store import Store


class Ledger:
    def __init__(
        self, store: Store, order_source: OrderSource | None = None, screener: Screener | None = None
    ) -> None:
        self.store = store
        self.admin = Administrator(store)
        self.orders = Orders(store, order_source)
        self.screener = screener or Screener()
        self.intake = Intake(store, self.orders, self.screener)
        self.refunds = Refunds(store, self.orders)
        self.guardrails = Guardrails(store, self.refunds, self.screener)
        self.outcomes = Outcomes(store)
        self.shadow = Shadow(store)
        self.queues = Queues(store)
        self.search = Search(store)
        self.sign_ins = SignIns(store)
        self.exceptions = Exceptions(store)
        self.customers = Customers(store)

    def __enter__(self) -> "Ledger":
        return self

    def __exit__(self, *_: object) -> None:
        self.screener.close()
        self.store.close()
