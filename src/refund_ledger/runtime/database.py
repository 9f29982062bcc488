"""Opening the ledger. Apart from the wiring, so that a look-up loads neither Temporal nor Stripe."""

from activities.providers.known import TRAITS
from ledger.services import Ledger
from ledger.store.store import Store
from refund_ledger.settings import Settings


def open_ledger(settings: Settings) -> Ledger:
    source = None
    if settings.order_source:
        from refund_ledger.shops.order_source import order_source

        source = order_source(settings.order_source, settings)
    store = Store(
        settings.database, settings.providers, pool_size=settings.database_connections, traits=TRAITS
    )
    return Ledger(store, source)
