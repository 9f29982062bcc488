"""Opening the ledger. Apart from the wiring, so that a look-up loads neither Temporal nor Stripe."""

from functools import cache, partial

from ledger.services import Ledger
from ledger.services.orders import OrderSource
from ledger.services.screener import Screener
from ledger.store.store import Store
from refund_ledger.runtime.connections import SHOPS, shop_of
from refund_ledger.screening import screening_model
from refund_ledger.settings import Settings


def open_ledger(settings: Settings) -> Ledger:
    source = None
    if settings.order_source:
        from refund_ledger.shops.order_source import order_source

        source = order_source(settings.order_source, settings)
    elif SHOPS & settings.connected:
        source = _connected_shop(settings)
    store = Store(
        settings.database, settings.providers, pool_size=settings.database_connections, traits=settings.traits
    )
    load = partial(screening_model, settings) if settings.screening == "model" else None
    return Ledger(store, source, Screener(load, settings.screening_timeout_seconds))


def _connected_shop(settings: Settings) -> OrderSource:
    """Most commands never ask for an order, and need no key."""
    shop = cache(lambda: shop_of(settings))
    return lambda order_id: shop().order(order_id)
