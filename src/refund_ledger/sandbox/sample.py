"""A small shop to try things on: the default policy, a reviewer and orders dated from today."""

from datetime import UTC, datetime, timedelta
from typing import Any

from ledger.domain.common.errors import NotFound
from ledger.domain.orders.order_format import OrderRecord, parse_order
from ledger.domain.policy.policy_file import default_policy_text
from ledger.services import Ledger
from ledger.tokens import SigningKey
from refund_ledger.keys import load_key
from refund_ledger.runtime.enrolment import enrol_once
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings

REVIEWER = "me"
HOST = "shop"

# Order id, customer, days since delivery, and lines of id, quantity, unit price and tax.
ORDERS = (
    ("1001", "ann", 5, [("mug", 2, 2000, 320)]),
    ("1002", "ben", 3, [("headphones", 1, 18000, 1440)]),
    ("1003", "cleo", 8, [("lamp", 1, 3500, 280)]),
    ("1004", "dev", 47, [("scarf", 1, 2800, 224)]),
    ("1005", "eli", 2, [("plate", 1, 2000, 0), ("bowl", 1, 1900, 0), ("jug", 1, 1800, 0)]),
)


def add_sample(ledger: Ledger, settings: Settings) -> SigningKey:
    """Adds only what is missing, and returns the reviewer's key."""
    if ledger.admin.state().policy_version == 0:
        ledger.admin.publish(default_policy_text())
    enrol_once(ledger, settings.folder, HOST, "host")
    reviewer = enrol_once(ledger, settings.folder, REVIEWER, "admin")
    if settings.shopify_shop:
        for order_id, *_ in ORDERS:
            ledger.orders.refresh(order_id)
    else:
        add_orders(ledger, settings, [sample_order(*order) for order in ORDERS])
    return load_key(reviewer)


def add_orders(ledger: Ledger, settings: Settings, orders: list[OrderRecord]) -> None:
    payments = SimulatedPayments(settings)
    for order in orders:
        try:
            payments.add(ledger.orders.get(order.order_id).order)
        except NotFound:
            ledger.orders.record(order)
            payments.add(order)
    payments.make()


def sample_order(
    order_id: str, customer_id: str, days: int, lines: list[tuple[str, int, int, int]], **changes: Any
) -> OrderRecord:
    delivered_at = datetime.now(UTC).replace(microsecond=0) - timedelta(days=days)
    total = sum(quantity * price + tax for _, quantity, price, tax in lines) + 500
    provider, category = changes.pop("provider", "stripe"), changes.pop("category", "home")
    order: dict[str, Any] = {
        "order_id": order_id,
        "customer_id": customer_id,
        "email": f"{customer_id}@example.com",
        "postal_code": "10001",
        "currency": "USD",
        "status": "delivered",
        "placed_at": delivered_at - timedelta(days=4),
        "promised_by": delivered_at + timedelta(days=1),
        "delivered_at": delivered_at,
        "lines": [
            {
                "line_id": name,
                "name": name.title(),
                "category": category,
                "quantity": n,
                "unit_price": price,
                "tax": tax,
            }
            for name, n, price, tax in lines
        ],
        "shipping": {"price": 500},
        "payments": [
            {
                "provider": provider,
                "reference": f"{'pi' if provider == 'stripe' else 'gc'}_sample_{order_id}",
                "captured": total,
            }
        ],
    }
    return parse_order(order | changes)
