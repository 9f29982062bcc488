"""The sample shop at a simulated Shopify, which keeps its orders in a file between runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from pydantic import TypeAdapter

from ledger.domain.common.errors import BadInput
from refund_ledger.keys import saving
from refund_ledger.providers.shopify import simulator
from refund_ledger.providers.shopify.simulator.store import Order, Store
from refund_ledger.runtime import loopback
from refund_ledger.sandbox.sample import ORDERS

_STORED = TypeAdapter(dict[int, Order])
_GIFT_CARD = Decimal("38.20")


@contextmanager
def sample_shopify(schema: Path, home: Path) -> Iterator[dict[str, str]]:
    """Yields the settings that connect it."""
    try:
        shopify = simulator.Simulator(simulator.load_schema(schema))
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"{schema}: {error}. `make shopify-schema` fetches Shopify's schema.") from None
    file = home / "shopify.json"

    def save() -> None:
        with saving(file, _STORED.dump_json(shopify.store.orders).decode()):
            pass

    def handle(method: str, path: str, headers: Mapping[str, str], body: str) -> loopback.Reply:
        with shopify.lock:
            reply = shopify.handle(method, path, headers, body)
            save()
        return reply

    if file.exists():
        shopify.store.orders = _STORED.validate_json(file.read_bytes())
    else:
        _stock(shopify.store)
    with loopback.serve(handle) as base:
        yield {
            "shopify_shop": simulator.SHOP,
            "shopify_api_base": base,
            "shopify_client_id": simulator.CLIENT_ID,
            "shopify_client_secret": simulator.CLIENT_SECRET,
        }


def _stock(store: Store) -> None:
    """Shopify numbers its customers, so these are 1 to 5. The first also used a gift card."""
    for customer, (order_id, _, days, lines) in enumerate(ORDERS, 1):
        goods = [
            simulator.Goods(name, Decimal(price) / 100, quantity, Decimal(tax) / 100, "home")
            for name, quantity, price, tax in lines
        ]
        paid = {"shopify_payments": Decimal(10), "gift_card": _GIFT_CARD} if customer == 1 else None
        order = store.add_order(f"#{order_id}", goods, paid, Decimal(5), customer, days_ago=days + 4)
        store.send(order)
        order.parcels[0].delivered_at = order.placed_at + timedelta(days=4)
