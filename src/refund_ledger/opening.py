"""Opening the ledger. Apart from the wiring, so that a look-up loads neither Temporal nor Stripe."""

from ledger.services import Ledger
from ledger.store.store import Store
from refund_ledger.settings import Settings


def open_ledger(settings: Settings) -> Ledger:
    return Ledger(Store(settings.database, settings.providers, pool_size=settings.database_connections))
