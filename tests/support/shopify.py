"""The Shopify simulator, served on loopback, and orders to put in it."""

import os
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pytest

from refund_ledger.providers.shopify import simulator
from refund_ledger.providers.shopify.simulator import Goods
from refund_ledger.runtime import loopback

SCHEMA = Path(__file__).parents[2] / ".venv/shopify/admin_2026-10.json.gz"
WEBHOOK_SECRET = "shpss_for_the_webhooks_0123456789"


def schema():
    if not SCHEMA.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run `make shopify-schema`.")
    return simulator.load_schema(SCHEMA)


@contextmanager
def serving(shopify):
    """Yields the settings that connect it."""
    with loopback.serve(shopify.handle) as base:
        yield {
            "shopify_shop": simulator.SHOP,
            "shopify_api_base": base,
            "shopify_client_id": simulator.CLIENT_ID,
            "shopify_client_secret": simulator.CLIENT_SECRET,
            "shopify_webhook_secret": WEBHOOK_SECRET,
        }


def mugs_and_a_lamp(shopify, name="#1001", sent=True, **changes):
    """Two mugs at 21.60 with tax, a lamp at 30.00 and 5.00 of shipping make 78.20."""
    lines = [Goods("mug", Decimal("20.00"), 2, Decimal("3.20"), "Kitchen"), Goods("lamp", Decimal("30.00"))]
    order = shopify.store.add_order(name, lines, shipping=Decimal("5.00"), **changes)
    if sent:
        shopify.store.send(order, None if sent is True else sent)
    return order


def claim(reason="damaged", request_id="r1", order_id="1001", mug=1, lamp=0, **changes):
    items = [{"line_id": line, "quantity": count} for line, count in (("1", mug), ("2", lamp)) if count]
    named = {"request_id": request_id, "order_id": order_id, "customer_id": "7", "reason": reason}
    return named | {"items": items, "evidence": [{"kind": "photo", "ref": f"upload-{order_id}"}]} | changes


def repaid(order):
    return [(each.gateway, str(each.amount)) for each in order.repaid]
