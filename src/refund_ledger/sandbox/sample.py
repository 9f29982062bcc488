"""A small shop to try things on: the default policy, a reviewer and orders dated from today."""

from datetime import UTC, datetime, timedelta
from typing import Any

from ledger.domain.administration import Role
from ledger.domain.errors import NotFound
from ledger.domain.order import OrderRecord, parse_order
from ledger.domain.policy import default_policy_text
from ledger.services import Ledger
from ledger.tokens import SigningKey
from refund_ledger.keys import key_path, load_key, saving_key
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings

REVIEWER = "me"
HOST = "shop"
_KEYS: dict[str, Role] = {REVIEWER: "admin", HOST: "host"}

# Order id, customer, days since delivery, and lines of id, quantity, unit price and tax.
_ORDERS = (
    ("1001", "ann", 5, [("mug", 2, 2000, 320)]),
    ("1002", "ben", 3, [("headphones", 1, 18000, 1440)]),
    ("1003", "cleo", 8, [("lamp", 1, 3500, 280)]),
    ("1004", "dev", 47, [("scarf", 1, 2800, 224)]),
    ("1005", "eli", 2, [("plate", 1, 2000, 0), ("bowl", 1, 1900, 0), ("jug", 1, 1800, 0)]),
)


def add_sample(ledger: Ledger, settings: Settings) -> SigningKey:
    """Adds only what is missing, and returns the reviewer's key."""
    admin, payments = ledger.admin.state(), SimulatedPayments(settings)
    if admin.policy_version == 0:
        ledger.admin.publish(default_policy_text())
    for name, role in _KEYS.items():
        if name not in admin.signers:
            key = SigningKey.generate(name, admin.ledger_id)
            with saving_key(settings.folder, key):
                ledger.admin.register(name, role, key.public_key)
    for order in sample_orders(datetime.now(UTC).replace(microsecond=0)):
        try:
            payments.add(ledger.orders.get(order.order_id).order)
        except NotFound:
            ledger.orders.record(order)
            payments.add(order)
    payments.make()
    return load_key(key_path(settings.folder, admin.ledger_id, REVIEWER))


def sample_orders(now: datetime) -> list[OrderRecord]:
    orders = []
    for order_id, customer_id, days, lines in _ORDERS:
        delivered_at = now - timedelta(days=days)
        total = sum(quantity * price + tax for _, quantity, price, tax in lines) + 500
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
                    "category": "home",
                    "quantity": n,
                    "unit_price": price,
                    "tax": tax,
                }
                for name, n, price, tax in lines
            ],
            "shipping": {"price": 500},
            "payments": [{"provider": "stripe", "reference": f"pi_sample_{order_id}", "captured": total}],
        }
        orders.append(parse_order(order))
    return orders
