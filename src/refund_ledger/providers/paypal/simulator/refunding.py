"""Answers a request for a refund, and remembers its key."""

from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from refund_ledger.runtime.loopback import ConnectionDropped, Reply

from . import wire
from .faults import Fault
from .records import Account, Capture, Refund

KEY_LIFETIME = timedelta(days=45)
_STATUSES: dict[Fault | None, str] = {Fault.PENDING: "PENDING", Fault.FAIL: "FAILED"}


class Request(NamedTuple):
    capture: Capture
    key: str | None
    body: wire.Json
    wants_all: bool


class Refunding:
    def __init__(self, account: Account, clock: Callable[[], datetime]) -> None:
        self._account, self._clock = account, clock
        self._made: dict[str, Refund] = {}
        self._running: list[Request] = []

    def answer(self, request: Request, fault: Fault | None) -> Reply:
        if fault == Fault.REFUSE:
            return wire.error(422, "REFUND_FAILED_INSUFFICIENT_FUNDS")
        if request.key and any(each.key == request.key for each in self._running):
            return wire.error(409, "PREVIOUS_REQUEST_IN_PROGRESS")
        if fault == Fault.KEY_IN_PROGRESS:
            self._running.append(request)
            raise ConnectionDropped
        made = self._make(request, _STATUSES.get(fault, "COMPLETED"))
        if fault == Fault.LOSE_REPLY:
            raise ConnectionDropped
        if fault == Fault.PAY_THEN_500:
            return wire.error(500)
        if isinstance(made, str):
            return wire.error(422, made)
        is_full = request.wants_all and fault != Fault.MINIMAL_REPLY
        return Reply(201, wire.refund(made) if is_full else wire.minimal_refund(made))

    def finish_running(self) -> None:
        while self._running:
            self._make(self._running.pop(0), "COMPLETED")

    def _make(self, request: Request, status: str) -> Refund | str:
        """Returns the refund, or the issue that prevents it. A refusal is not remembered."""
        capture, now = request.capture, self._clock()
        earlier = self._made.get(request.key or "")
        if earlier and now - earlier.created_at < KEY_LIFETIME:
            return earlier
        all_left = wire.money(capture.amount - capture.refunded, capture.currency)
        money = request.body.get("amount", all_left)
        if issue := self._issue(capture, money["value"], money["currency_code"]):
            return issue
        refund = self._account.add_refund(
            capture, Decimal(money["value"]), request.body.get("custom_id"), status, now
        )
        if request.key:
            self._made[request.key] = refund
        return refund

    def _issue(self, capture: Capture, value: str, currency: str) -> str | None:
        left, decimals = capture.amount - capture.refunded, len(value.partition(".")[2])
        undecided = [d for d in self._account.disputes.values() if d.capture is capture and not d.outcome]
        issues = {
            "REFUND_CAPTURE_CURRENCY_MISMATCH": currency != capture.currency,
            "DECIMALS_NOT_SUPPORTED": decimals > 0 and currency in wire.WHOLE_CURRENCIES,
            "DECIMAL_PRECISION": decimals > 2,
            "PENDING_CAPTURE": capture.status == "PENDING",
            "REFUND_NOT_ALLOWED": capture.status != "COMPLETED",
            "REFUND_NOT_PERMITTED_DUE_TO_CHARGEBACK": any(each.stage != "INQUIRY" for each in undecided),
            "CAPTURE_FULLY_REFUNDED": left == 0,
            "CANNOT_BE_ZERO_OR_NEGATIVE": Decimal(value) <= 0,
            "REFUND_AMOUNT_EXCEEDED": Decimal(value) > left,
        }
        return next((issue for issue, applies in issues.items() if applies), None)
