"""Who pays an order's refunds. Stripe and PayPal come first, because a request to them can be repeated."""

import re
from dataclasses import dataclass

from ledger.domain.orders.order import Payment
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops.fields import Fields

NAME = "woocommerce"
DIRECT = frozenset({"stripe", "paypal"})


@dataclass(frozen=True)
class Routing:
    """`own_methods` are paid by the shop's own endpoint, and `gateways` are WooCommerce's ids."""

    connected: frozenset[str]
    own_methods: frozenset[str]
    gateways: frozenset[str]

    def apply(self, order: Fields, record: OrderRecord) -> OrderRecord:
        """The first payment is the gateway's. Any other is a gift card."""
        first, *others = record.payments
        routed = self._route(order, first)
        changes: dict[str, object] = {"payments": (routed, *others), "renames_payments": True}
        if routed.reference != first.reference and (guessed := getattr(record, "guessed", None)):
            changes["guessed"] = guessed - {"payments"}  # A made-up reference has given way to a real one.
        return record.model_copy(update=changes)

    def _route(self, order: Fields, payment: Payment) -> Payment:
        provider, gateway = payment.provider, order.word("payment_method")
        if provider in self.own_methods or (provider == "stripe" and provider in self.connected):
            return payment
        # An abandoned attempt leaves its id on an order that another gateway then took.
        if "paypal" in self.connected and gateway.startswith("ppcp"):
            # The plugin overwrites `transaction_id` with the id of a refund.
            paypal_order = order_meta(order, "_ppcp_paypal_order_id")
            if isinstance(paypal_order, str) and re.fullmatch("[0-9A-Z]{1,36}", paypal_order):
                return payment.model_copy(update={"provider": "paypal", "reference": f"order:{paypal_order}"})
        if gateway in self.gateways:
            return payment.model_copy(update={"provider": NAME})
        if provider in self.connected:  # It could not find this payment, so a person pays.
            return payment.model_copy(update={"provider": f"{provider}_unlinked"})
        return payment


def order_meta(order: Fields, key: str) -> object:
    return next((entry.get("value") for entry in order.each("meta_data") if entry.get("key") == key), None)
