"""Refunds and holds, with the checks that Shopify makes and its idempotency keys."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from .store import FulfilmentOrder, Order, Refund, Store
from .views import OrderView, View, gid, number

KEY_LIFETIME = timedelta(hours=24)


class UserError(Exception):
    def __init__(self, message: str, field: str | None = None) -> None:
        self.view = {"message": message, "field": field and ["input", field]}


@dataclass
class _Attempt:
    """Until it has a `refund`, it is still running."""

    input: str
    at: datetime
    refund: Refund | None = None


class Refunder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._attempts: dict[str, _Attempt] = {}

    def create(self, key: str, asked: View, outcome: str) -> View:
        """`outcome` is a transaction's status, `refused`, or `stalled` until `finish_stalled`."""
        # Even the order of the fields counts, so they are not sorted.
        text, now = json.dumps(asked), self._store.clock()
        attempt = self._attempts.get(key)
        try:
            if attempt is None or now - attempt.at > KEY_LIFETIME:
                self._check(asked, outcome)
                attempt = self._attempts[key] = _Attempt(text, now)
                attempt.refund = None if outcome == "stalled" else self._make(asked, outcome)
            if attempt.input != text:
                raise UserError("The same idempotency key cannot be used with different parameters.")
            if attempt.refund is None:
                raise UserError("This request is currently in progress, please try again.")
        except UserError as error:
            return {"refund": None, "userErrors": [error.view]}
        return {"refund": OrderView(self._order(asked)).refund(attempt.refund), "userErrors": []}

    def finish_stalled(self) -> None:
        for key, attempt in list(self._attempts.items()):
            if attempt.refund is None:
                try:
                    self._check(json.loads(attempt.input), "SUCCESS")
                    attempt.refund = self._make(json.loads(attempt.input), "SUCCESS")
                except UserError:
                    del self._attempts[key]

    def _check(self, asked: View, outcome: str) -> None:
        order = self._order(asked)
        if outcome == "refused":
            raise UserError("The gateway declined the refund", "transactions")
        if asked.get("currency", order.currency) != order.currency:
            raise UserError("Currency must be the order's presentment currency", "currency")
        amounts = _amounts(order, asked)
        left = sum(sale.amount for sale in order.sales) - sum(each.amount for each in order.repaid)
        if sum(amount for _, amount in amounts) > left or any(
            sale and amount > order.left_on(sale) for sale, amount in amounts
        ):
            raise UserError("Refund amount is greater than the net payment received", "transactions")
        units = Counter[int]()
        for item in asked.get("refundLineItems", ()):
            line = order.line(number(item["lineItemId"]))
            units[line.id] += item["quantity"]
            if units[line.id] > line.quantity - line.refunded:
                raise UserError("Quantity cannot refund more items than were purchased", "refundLineItems")
            if item["restockType"] == "CANCEL" and item["quantity"] > order.unfulfilled(line.id):
                raise UserError("Restock type cancel is for unfulfilled items", "refundLineItems")
            if (item["restockType"] != "NO_RESTOCK") != ("locationId" in item):
                raise UserError("Restocking needs a location, and nothing else has one", "refundLineItems")
        if _shipping(asked) > order.shipping - sum(refund.shipping for refund in order.refunds):
            raise UserError("Shipping is more than what is left of it", "shipping")

    def _make(self, asked: View, status: str) -> Refund:
        order = self._order(asked)
        lines = [
            (number(item["lineItemId"]), item["quantity"], item["restockType"])
            for item in asked.get("refundLineItems", ())
        ]
        return self._store.refund(
            order, _amounts(order, asked), asked.get("note"), lines, _shipping(asked), status
        )

    def _order(self, asked: View) -> Order:
        if number(asked["orderId"]) not in self._store.orders:
            raise UserError("Order does not exist", "orderId")
        return self._store.orders[number(asked["orderId"])]


def hold(store: Store, part_id: int, asked: View) -> View:
    order, part = next((o, p) for o in store.orders.values() for p in o.unsent if p.id == part_id)
    units = Counter({number(x["id"]): x["quantity"] for x in asked.get("fulfillmentOrderLineItems", ())})
    problems = {
        "DUPLICATE_FULFILLMENT_HOLD_HANDLE": asked["handle"] in part.holds,
        "FULFILLMENT_ORDER_NOT_SPLITTABLE": units and part.holds,
        "INVALID_LINE_ITEM_QUANTITY": units - part.units or part.in_progress,
    }
    if errors := [{"code": code, "message": code.capitalize()} for code, found in problems.items() if found]:
        return {"userErrors": errors}
    if units:
        order.unsent.append(FulfilmentOrder(store.new_id(), part.units - units))
        part.units = units
    part.holds.append(asked["handle"])
    store.touch(order)
    return {"fulfillmentHold": {"id": gid("FulfillmentHold", store.new_id())}, "userErrors": []}


def _amounts(order: Order, asked: View) -> list[tuple[Any, Decimal]]:
    sales = {gid("OrderTransaction", sale.id): sale for sale in order.sales}
    amounts: list[tuple[Any, Decimal]] = []
    for each in asked.get("transactions", ()):
        sale = sales.get(each.get("parentId", ""))
        if sale is None or sale.gateway != each["gateway"] or each["kind"] != "REFUND":
            raise UserError("Unable to find the parent transaction", "transactions")
        amounts.append((sale, Decimal(each["amount"])))
    credits = (method["storeCreditRefund"]["amount"]["amount"] for method in asked.get("refundMethods", ()))
    return amounts + [(None, Decimal(amount)) for amount in credits]


def _shipping(asked: View) -> Decimal:
    return Decimal(asked.get("shipping", {}).get("amount", 0))
