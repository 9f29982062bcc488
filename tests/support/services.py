"""Shopify, PayPal and WooCommerce as the simulation and the chaos campaign drive them.

Each wraps its simulator, spoils requests at random, and says from the simulator's own records what was paid.
"""

import json
import re
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from ledger.domain.orders.order_format import parse_order
from refund_ledger.providers.paypal import simulator as paypal
from refund_ledger.providers.shopify import simulator as shopify
from refund_ledger.providers.woocommerce import simulator as woocommerce
from refund_ledger.providers.woocommerce.simulator.store import NotRefunded
from refund_ledger.runtime.loopback import ConnectionDropped
from tests.support import documents
from tests.support.shopify import schema


class Sent(NamedTuple):
    method: str
    reference: str
    payment: str
    amount: int
    status: str
    leg_id: str | None

    @property
    def name(self):
        return f"{self.method} {self.reference}"

    @property
    def is_live(self):
        return self.status not in ("failed", "canceled")

    @property
    def is_hidden(self):
        """WooCommerce paid it, and has no record that says so."""
        return self.reference.startswith("hidden")


def _leg_in(text):
    match = re.search(r"rf_[0-9a-f]{24}-[0-9]+", text or "")
    return match and match[0]


def _major(cents):
    return Decimal(cents).scaleb(-2)


class Service:
    """An order has two units of each line, so that the service's own cap would not stop a second payment."""

    methods = (None,)

    def __init__(self, random):
        self.random, self.chances, self.faults = random, {}, Counter()

    def handle(self, method, path, headers, body):
        kind = self.kind_of(method, path, body)
        with self.lock:
            if self.random.random() < self.chances.get(kind, 0):
                self.faults[self.spoil(kind, body)] += 1
            return self.simulator.handle(method, path, headers, body)

    def finish_running(self):
        pass

    def move_a_refund(self):
        pass

    def open_a_dispute(self):
        pass


class Shopify(Service):
    name, methods = "shopify", (None, "store_credit")
    _STATUSES = {"SUCCESS": "succeeded", "PENDING": "pending", "FAILURE": "failed"}  # noqa: RUF012

    def __init__(self, random, clock):
        super().__init__(random)
        self.simulator = shopify.Simulator(schema(), clock)
        self.store, self.lock = self.simulator.store, self.simulator.lock

    def settings(self, base):
        credentials = {"shopify_client_id": shopify.CLIENT_ID, "shopify_client_secret": shopify.CLIENT_SECRET}
        return credentials | {"shopify_shop": shopify.SHOP, "shopify_api_base": base}

    def add_order(self, number, prices):
        goods = [shopify.Goods(f"item-{n}", _major(price), 2) for n, price in enumerate(prices)]
        total = _major(2 * sum(prices))
        paid = self.random.choice([None, {"shopify_payments": Decimal(20), "gift_card": total - 20}])
        self.store.send(self.store.add_order(f"#{number}", goods, paid, customer=number))

    def kind_of(self, method, path, body):
        if path.endswith("access_token"):
            return "token"
        return "send" if json.loads(body)["operationName"] == "Refund" else "read"

    def spoil(self, kind, body):
        outcomes = ["stalled", "stalled", "refused", "PENDING", "FAILURE"] if kind == "send" else []
        fault = self.random.choice([*outcomes, "lost", "lost", "unreachable", "internal_error", "not_json"])
        if fault in outcomes:
            self.simulator.outcomes.append(fault)
        else:
            self.simulator.fail(json.loads(body)["operationName"], fault)
        return f"{kind} {fault}"

    def finish_running(self):
        self.simulator.finish_stalled()

    def move_a_refund(self):
        for order, refund, transaction in self._transactions():
            if transaction.status == "PENDING":
                self.store.settle(order, refund, self.random.choice(["SUCCESS", "SUCCESS", "FAILURE"]))

    def refund_as_staff(self, cents):
        order = self.random.choice(list(self.store.orders.values()))
        sale = self.random.choice(order.sales)
        if _major(cents) <= order.left_on(sale):
            self.store.refund(order, [(sale, _major(cents))])

    def open_a_dispute(self):
        self.store.dispute(self.random.choice(list(self.store.orders.values())))

    def sent(self):
        return [
            Sent(
                "shopify" if each.parent else "store_credit",
                str(refund.id),
                f"{order.id}/{each.parent}" if each.parent else re.search(r"\d+/\d+", refund.note)[0],
                int(each.amount * 100),
                self._STATUSES[each.status],
                _leg_in(refund.note),
            )
            for order, refund, each in self._transactions()
        ]

    def _transactions(self):
        with self.lock:
            return [(o, r, t) for o in self.store.orders.values() for r in o.refunds for t in r.transactions]


class PayPal(Service):
    name = "paypal"
    _STATUSES = {"COMPLETED": "succeeded", "PENDING": "pending", "FAILED": "failed"}  # noqa: RUF012

    def __init__(self, random, clock):
        super().__init__(random)
        self.simulator, self._clock = paypal.Simulator(clock), clock
        self.lock, self._captures = self.simulator._lock, []

    def settings(self, base):
        credentials = {"paypal_client_id": paypal.CLIENT_ID, "paypal_client_secret": paypal.CLIENT_SECRET}
        return credentials | {"paypal_api_base": base}

    def add_order(self, number, prices):
        """PayPal has no orders, so this returns one for the ledger to record."""
        total, payments = 2 * sum(prices), []
        for amount in self.random.choice([[total], [2000, total - 2000]]):
            self._captures.append(self.simulator.add_payment(amount))
            payments.append({"provider": "paypal", "reference": self._captures[-1].id, "captured": amount})
        lines = [{"line_id": str(n), "quantity": 2, "unit_price": price} for n, price in enumerate(prices, 1)]
        dates = dict.fromkeys(("placed_at", "delivered_at"), self._clock())
        return parse_order(documents.order(str(number), str(number), lines=lines, payments=payments, **dates))

    def kind_of(self, method, path, body):
        return "token" if path.endswith("token") else "send" if method == "POST" else "read"

    def spoil(self, kind, body):
        fault = self.random.choice(list(paypal.Fault) if kind == "send" else paypal.READ_FAULTS)
        self.simulator.inject(fault, on=kind)
        return f"{kind} {fault}"

    def finish_running(self):
        self.simulator.finish_running()

    def move_a_refund(self):
        for refund in self.simulator.refunds():
            if refund.status == "PENDING":
                self.simulator.settle(refund, self.random.choice(["COMPLETED", "COMPLETED", "FAILED"]))

    def refund_as_staff(self, cents):
        capture = self.random.choice(self._captures)
        if _major(cents) <= capture.amount - capture.refunded:
            self.simulator.refund_in_dashboard(capture, cents)

    def open_a_dispute(self):
        self.simulator.open_dispute(self.random.choice(self._captures), 1000)

    def sent(self):
        return [
            Sent(
                "paypal",
                r.id,
                r.capture.id,
                int(r.amount * 100),
                self._STATUSES[r.status],
                _leg_in(r.custom_id),
            )
            for r in self.simulator.refunds()
        ]


class WooCommerce(Service):
    name = "woocommerce"

    def __init__(self, random, clock):
        super().__init__(random)
        self.simulator = woocommerce.Simulator(clock)
        self.lock = self.simulator.lock

    def settings(self, base):
        credentials = {"woocommerce_key": woocommerce.WRITE_KEY, "woocommerce_secret": woocommerce.SECRET}
        return credentials | {"woocommerce_url": base, "woocommerce_gateways": "acme"}

    def add_order(self, number, prices):
        for line in self.simulator.add_order(number, [str(_major(2 * p)) for p in prices])["line_items"]:
            line["quantity"] = 2

    def kind_of(self, method, path, body):
        return "send" if method == "POST" and path.endswith("refunds") else "read"

    def spoil(self, kind, body):
        if kind == "read":
            raise ConnectionDropped
        fault = self.random.choice(list(woocommerce.Fault))
        self.simulator.faults.append(fault)
        return f"{kind} {fault}"

    def refund_as_staff(self, cents):
        number = self.random.choice(list(self.simulator.orders))
        with suppress(NotRefunded):
            self.simulator.refund(
                number, {"amount": str(_major(cents)), "reason": f"Staff {len(self.sent())}"}
            )

    def sent(self):
        with self.lock:
            rows = [row for rows in self.simulator.refunds.values() for row in rows]
            listed = {row["reason"]: str(row["id"]) for row in rows if row["refunded_payment"]}
            paid = list(self.simulator.paid)
        return [
            Sent(
                "woocommerce",
                listed.get(reason, f"hidden {n}"),
                f"order-{order}",
                int(amount * 100),
                "succeeded",
                _leg_in(reason),
            )
            for n, (order, amount, reason) in enumerate(paid)
        ]


SERVICES = {service.name: service for service in (Shopify, PayPal, WooCommerce)}
