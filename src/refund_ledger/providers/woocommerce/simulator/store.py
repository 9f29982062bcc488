"""The shop's orders and refunds, and what its gateways have really paid."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from itertools import count
from typing import Any, NamedTuple

Json = dict[str, Any]

GATEWAYS = {"acme": True, "stripe": True, "ppcp-gateway": True, "bacs": False, "cod": False}


class Fault(StrEnum):
    """What becomes of one request to make a refund."""

    DROP_REQUEST = "drop_request"
    LOSE_REPLY = "lose_reply"
    DECLINE = "decline"
    # The gateway pays and reports a timeout, so the record is deleted.
    GATEWAY_TIMEOUT = "gateway_timeout"
    # PHP dies inside the gateway's call, so the record stays and says that nothing was paid.
    CRASH_BEFORE_PAYING = "crash_before_paying"
    CRASH_AFTER_PAYING = "crash_after_paying"
    # A plugin prints a warning in front of the JSON.
    GARBLE_REPLY = "garble_reply"


class GatewayRefund(NamedTuple):
    order: int
    amount: Decimal
    reason: str


class NotRefunded(Exception):
    """WooCommerce has one error for a refund that was too large, declined, or paid too slowly."""


class Crashed(Exception):
    pass


class Store:
    """`gateways` says which can refund. Orders are named by their ids, and amounts are in major units."""

    def __init__(self, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self.lock = threading.RLock()
        self.gateways = dict(GATEWAYS)
        self.orders: dict[int, Json] = {}
        self.refunds: dict[int, list[Json]] = {}
        self.notes: dict[int, list[Json]] = {}
        self.paid: list[GatewayRefund] = []
        self.restocked: Counter[int] = Counter()
        self.faults: deque[Fault] = deque()
        self._clock = clock
        self._ids = count(1_000_000)

    def add_order(
        self,
        order_id: int,
        prices: Sequence[str] = ("30.00", "70.00"),
        gateway: str = "acme",
        meta: Mapping[str, object] | None = None,
        **fields: object,
    ) -> Json:
        """Completed five days ago, with one unit at each price. Its lines have the ids 1, 2 and so on."""
        lines = [
            {
                "id": index,
                "name": f"Item {index}",
                "quantity": 1,
                "subtotal": price,
                "total": price,
                "taxes": [],
            }
            for index, price in enumerate(prices, 1)
        ]
        dates = ("date_created_gmt", "date_paid_gmt", "date_completed_gmt")
        order: Json = {
            "id": order_id,
            "number": str(order_id),
            "status": "completed",
            "currency": "USD",
            "customer_id": order_id,
            "total": str(sum(map(Decimal, prices))),
            "payment_method": gateway,
            "transaction_id": "",
            "meta_data": [{"key": key, "value": value} for key, value in (meta or {}).items()],
            "line_items": lines,
            "date_modified_gmt": self._stamp(),
            **dict.fromkeys(dates, self._stamp(timedelta(days=5))),
            **fields,
        }
        with self.lock:
            self.orders[order_id], self.refunds[order_id], self.notes[order_id] = order, [], []
        return order

    def add_note(self, order_id: int, text: str) -> Json:
        with self.lock:
            note = {"id": next(self._ids), "note": text, "date_created_gmt": self._stamp()}
            self.notes[order_id].append(note)
            return note

    def refund(self, order_id: int, request: Json, fault: Fault | None = None) -> Json:
        """As the API and the admin make one: the record first, and then the gateway."""
        with self.lock:
            order, amount = self.orders[order_id], Decimal(request["amount"])
            left = Decimal(order["total"]) - sum(Decimal(row["amount"]) for row in self.refunds[order_id])
            if not 0 <= amount <= left:
                raise NotRefunded("Invalid refund amount.")
            items = request.get("line_items", [])
            row = {
                "id": next(self._ids),
                "date_created_gmt": self._stamp(),
                "amount": request["amount"],
                "reason": request.get("reason", ""),
                "refunded_payment": False,
                "meta_data": [],
                "line_items": [self._refunded_line(item) for item in items],
            }
            self.refunds[order_id].append(row)
            if request.get("api_refund", True):
                self._pay(order, row, fault)
            if request.get("api_restock", True):
                self.restocked.update(
                    {item["id"]: item["quantity"] for item in items if item.get("quantity")}
                )
            order["status"] = "refunded" if amount == left else order["status"]
            order["date_modified_gmt"] = self._stamp()
            return row

    def delete_refund(self, order_id: int, refund_id: int) -> None:
        with self.lock:
            self.refunds[order_id] = [row for row in self.refunds[order_id] if row["id"] != refund_id]

    def copy_from_stripe(self, order_id: int, amount: str, reference: str) -> Json:
        with self.lock:
            self._set_meta(order_id, "_stripe_refund_id", reference)
            request = {"amount": amount, "reason": "Refunded via Stripe Dashboard", "api_refund": False}
            return self.refund(order_id, request)

    def copy_from_paypal(self, order_id: int, amount: str, reference: str) -> Json:
        with self.lock:
            order = self.orders[order_id]
            known = {each["key"]: each["value"] for each in order["meta_data"]}.get("_ppcp_refunds", [])
            self._set_meta(order_id, "_ppcp_refunds", [*known, reference])
            order["transaction_id"] = reference
            return self.refund(order_id, {"amount": amount, "api_refund": False})

    def shown(self, order_id: int) -> Json:
        """An order sums up every one of its refunds, however many pages they fill."""
        summary = [
            {"id": row["id"], "reason": row["reason"], "total": f"-{row['amount']}"}
            for row in reversed(self.refunds[order_id])
        ]
        return self.orders[order_id] | {"refunds": summary}

    def _pay(self, order: Json, row: Json, fault: Fault | None) -> None:
        is_able = self.gateways.get(order["payment_method"], False)
        if is_able and fault not in (Fault.DECLINE, Fault.CRASH_BEFORE_PAYING):
            self.paid.append(GatewayRefund(order["id"], Decimal(row["amount"]), row["reason"]))
        if fault in (Fault.CRASH_BEFORE_PAYING, Fault.CRASH_AFTER_PAYING):
            raise Crashed
        if not is_able or fault in (Fault.DECLINE, Fault.GATEWAY_TIMEOUT):
            self.delete_refund(order["id"], row["id"])
            raise NotRefunded("The gateway reported an error.")
        row["refunded_payment"] = True

    def _refunded_line(self, item: Json) -> Json:
        return {
            "id": next(self._ids),
            "quantity": -item.get("quantity", 0),
            "total": f"-{item.get('refund_total', '0')}",
            "meta_data": [{"key": "_refunded_item_id", "value": str(item["id"])}],
        }

    def _set_meta(self, order_id: int, key: str, value: object) -> None:
        others = [each for each in self.orders[order_id]["meta_data"] if each["key"] != key]
        self.orders[order_id]["meta_data"] = [*others, {"key": key, "value": value}]

    def _stamp(self, ago: timedelta = timedelta(0)) -> str:
        return f"{self._clock().astimezone(UTC) - ago:%Y-%m-%dT%H:%M:%S}"
