"""The simulator's controls, and the door through which requests come in."""

import json
import re
import secrets
import threading
from base64 import b64encode
from collections import Counter, deque
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

from ledger.domain.common.money import to_decimal, to_minor
from refund_ledger.runtime.loopback import ConnectionDropped, Reply

from . import reads, wire
from .faults import Fault
from .records import Account, Capture, Dispute, Refund, new_id
from .refunding import Refunding, Request

CLIENT_ID = "simulated-client"
CLIENT_SECRET = "simulated-paypal-secret"
TOKEN_LIFETIME = timedelta(hours=9)
_SCOPE_BASE = "https://uri.paypal.com/services/"
_SCOPES = {
    r"/v2/payments/(refunds/.*|captures/.*/refund)": "payments/refund",
    r"/v2/payments/captures/.*": "payments/payment/authcapture",
    r"/v2/checkout/orders/.*": "payments/payment",
    r"/v1/customer/disputes.*": "disputes/read-seller",
    r"/v1/reporting/transactions": "reporting/search/read",
}


class Simulator:
    """Its controls take and give ISO 4217 minor units, as the ledger does. Any thread may use them."""

    def __init__(self, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self.scopes = set(_SCOPES.values())
        self.search_lag = timedelta(hours=3)
        self.search_limit = 10_000
        # It counts `token`, `send` and `read`.
        self.requests: Counter[str] = Counter()
        # It is asked for a fault, with `send` or `read`, when none is queued.
        self.choose_fault: Callable[[str], Fault | None] = lambda kind: None
        self._clock, self._lock = clock, threading.RLock()
        self._account = Account()
        self._refunding = Refunding(self._account, clock)
        self._tokens: dict[str, datetime] = {}
        self._faults: dict[str, deque[Fault]] = {"send": deque(), "read": deque()}

    def add_payment(
        self, amount: int, currency: str = "USD", order_id: str | None = None, status: str = "COMPLETED"
    ) -> Capture:
        """An order can name it by its `id`, or by `order:` and its `order_id`."""
        now, major = self._clock(), to_decimal(amount, currency)
        capture = Capture(new_id(), order_id or new_id(), major, currency, now, now, status)
        with self._lock:
            self._account.captures[capture.id] = capture
        return capture

    def inject(self, *faults: Fault, on: str = "send") -> None:
        with self._lock:
            self._faults[on].extend(faults)

    def finish_running(self) -> None:
        with self._lock:
            self._refunding.finish_running()

    def refund_in_dashboard(self, capture: Capture, amount: int, status: str = "COMPLETED") -> Refund:
        with self._lock:
            major = to_decimal(amount, capture.currency)
            if major > capture.amount - capture.refunded:
                raise ValueError("The capture has less than that left.")
            return self._account.add_refund(capture, major, None, status, self._clock())

    def settle(self, refund: Refund, status: str) -> None:
        with self._lock:
            refund.history.append((self._clock(), status))

    def clear_payment(self, capture: Capture) -> None:
        with self._lock:
            capture.status, capture.updated_at = "COMPLETED", self._clock()

    def open_dispute(self, capture: Capture, amount: int, stage: str = "INQUIRY") -> Dispute:
        now, major = self._clock(), to_decimal(amount, capture.currency)
        dispute = Dispute(f"PP-D-{new_id()}", capture, major, stage, now, now)
        with self._lock:
            self._account.disputes[dispute.id] = dispute
        return dispute

    def close_dispute(self, dispute: Dispute, outcome: str, refunded: int = 0) -> None:
        with self._lock:
            dispute.outcome, dispute.updated_at = outcome, self._clock()
            dispute.refunded = to_decimal(refunded, dispute.capture.currency)

    def refunds(self, capture: Capture | None = None) -> list[Refund]:
        """Oldest first, with those that failed."""
        with self._lock:
            return list(capture.refunds if capture else self._account.refunds.values())

    def paid(self, capture: Capture | None = None) -> list[int]:
        """The amounts that have gone, or are on their way."""
        return [to_minor(r.amount, r.capture.currency) for r in self.refunds(capture) if r.is_paid]

    def handle(self, method: str, target: str, headers: Mapping[str, str], body: str) -> Reply:
        path, _, query = target.partition("?")
        headers = {name.lower(): value for name, value in headers.items()}
        with self._lock:
            if (method, path) == ("POST", "/v1/oauth2/token"):
                return self._grant(headers.get("authorization"), body)
            kind = "read" if method == "GET" else "send"
            self.requests[kind] += 1
            fault = self._faults[kind].popleft() if self._faults[kind] else self.choose_fault(kind)
            if refusal := self._turn_away(path, headers.get("authorization", ""), fault):
                return refusal
            try:
                if kind == "read":
                    return self._read(path, dict(parse_qsl(query)))
                return self._send(path, headers, body, fault)
            except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
                return wire.error(400)

    def _grant(self, authorization: str | None, body: str) -> Reply:
        self.requests["token"] += 1
        if authorization != "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode():
            return Reply(401, {"error": "invalid_client"})
        if body != "grant_type=client_credentials":
            return Reply(400, {"error": "unsupported_grant_type"})
        token = f"simulated-token-{secrets.token_hex(12)}"
        self._tokens[token] = self._clock() + TOKEN_LIFETIME
        scope = " ".join(_SCOPE_BASE + each for each in sorted(self.scopes))
        seconds = int(TOKEN_LIFETIME.total_seconds())
        return Reply(
            200, {"access_token": token, "token_type": "Bearer", "expires_in": seconds, "scope": scope}
        )

    def _turn_away(self, path: str, authorization: str, fault: Fault | None) -> Reply | None:
        if fault == Fault.DROP_REQUEST:
            raise ConnectionDropped
        if fault == Fault.SERVER_ERROR:
            return wire.error(500)
        if fault == Fault.EXPIRE_TOKEN:
            self._tokens.clear()
        expires_at = self._tokens.get(authorization.removeprefix("Bearer "))
        if expires_at is None or expires_at <= self._clock():
            return wire.error(401)
        scope = next((scope for pattern, scope in _SCOPES.items() if re.fullmatch(pattern, path)), None)
        if scope is None:
            return wire.error(404)
        return None if scope in self.scopes else wire.error(403, "PERMISSION_DENIED")

    def _read(self, path: str, query: Mapping[str, str]) -> Reply:
        if path == "/v1/customer/disputes":
            return reads.disputes(self._account, query, self._clock())
        if path == "/v1/reporting/transactions":
            return reads.search(self._account, query, self._clock() - self.search_lag, self.search_limit)
        return reads.one(self._account, path)

    def _send(self, path: str, headers: Mapping[str, str], body: str, fault: Fault | None) -> Reply:
        match = re.fullmatch(r"/v2/payments/captures/(\w+)/refund", path)
        capture = self._account.captures.get(match[1]) if match else None
        if capture is None:
            return wire.error(404, "INVALID_RESOURCE_ID")
        asked = json.loads(body or "{}")
        if len(asked.get("custom_id", "")) > 127:
            return wire.error(400, "INVALID_STRING_LENGTH")
        wants_all = headers.get("prefer") == "return=representation"
        return self._refunding.answer(
            Request(capture, headers.get("paypal-request-id"), asked, wants_all), fault
        )
