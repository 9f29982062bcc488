"""The ways a call can go wrong, and the queue that decides which call is next to suffer."""

from collections.abc import Container, Iterable
from enum import StrEnum, auto

from .wire import error_reply


class Fault(StrEnum):
    DROP_REQUEST = auto()
    LOSE_REPLY = auto()
    STORE_500 = auto()
    PAY_THEN_500 = auto()
    KEY_IN_USE = auto()
    RATE_LIMIT = auto()
    LOCK_TIMEOUT = auto()
    UNAUTHORIZED = auto()
    APPROVAL_REQUIRED = auto()
    REFUSE = auto()
    REFUSE_UNSTORED = auto()
    PENDING = auto()
    REQUIRES_ACTION = auto()
    FAIL = auto()


READ_FAULTS = frozenset({Fault.DROP_REQUEST, Fault.RATE_LIMIT, Fault.UNAUTHORIZED, Fault.STORE_500})

SERVER_ERROR = error_reply(
    500, "The simulator failed on purpose.", kind="api_error", headers={"Stripe-Should-Retry": "false"}
)

# These come before the idempotency key is looked at: they hide an earlier success and are never stored.
TURNED_AWAY = {
    Fault.KEY_IN_USE: error_reply(
        409,
        "Another request with this key is still running.",
        kind="idempotency_error",
        code="idempotency_key_in_use",
    ),
    Fault.RATE_LIMIT: error_reply(
        429, "Too many requests.", code="rate_limit", headers={"Stripe-Rate-Limited-Reason": "endpoint-rate"}
    ),
    Fault.LOCK_TIMEOUT: error_reply(
        429,
        "Another request holds this object.",
        code="lock_timeout",
        headers={"Stripe-Should-Retry": "true"},
    ),
    Fault.UNAUTHORIZED: error_reply(401, "The simulator takes only sk_test_ and rk_test_ bearer keys."),
    Fault.APPROVAL_REQUIRED: error_reply(400, "This action needs an approval.", code="approval_required"),
    Fault.REFUSE_UNSTORED: error_reply(400, "The amount is not accepted.", param="amount"),
}


class FaultQueue:
    def __init__(self) -> None:
        self._waiting: list[tuple[Fault, str | None]] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, faults: Iterable[Fault], payment: str | None) -> None:
        self._waiting += [(Fault(fault), payment) for fault in faults]

    def take(self, payment_references: Container[str]) -> Fault | None:
        """The oldest fault meant for this payment or for any."""
        for position, (fault, payment) in enumerate(self._waiting):
            if payment is None or payment in payment_references:
                del self._waiting[position]
                return fault
        return None
