"""Stripe's objects and units, translated at the edge."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, get_args

from ledger.domain.common.money import exponent, to_decimal
from ledger.domain.orders.provider import (
    Dispute,
    DisputeStatus,
    ProviderRefund,
    ProviderRefundStatus,
    RefundRequest,
)
from ledger.finance.statement import Line

# Where Stripe's number of decimals is not ISO 4217's.
_STRIPE_EXPONENTS = {"ISK": 2, "UGX": 2, "MGA": 0}

# A Refund whose balance transaction is in one of these undoes money that the shop never had.
_NEVER_TAKEN = ("partial_capture_reversal", "charge_failure")

# Changes that can alter what an order has left, or whether it may be refunded.
EVENT_TYPES = (
    "refund.created",
    "refund.updated",
    "refund.failed",
    "charge.refunded",
    "charge.refund.updated",
    "charge.captured",
    "charge.succeeded",
    "charge.failed",
    "charge.dispute.created",
    "charge.dispute.updated",
    "charge.dispute.closed",
    "charge.dispute.funds_withdrawn",
    "charge.dispute.funds_reinstated",
    "radar.early_fraud_warning.created",
    "radar.early_fraud_warning.updated",
)


def to_stripe(amount: int, currency: str) -> int | None:
    """None if Stripe's units cannot express the amount."""
    ours, theirs = _scales(currency)
    converted, remainder = divmod(amount * theirs, ours)
    return None if remainder else converted


def from_stripe(amount: int, currency: str) -> int:
    ours, theirs = _scales(currency)
    return amount * ours // theirs


def _scales(currency: str) -> tuple[int, int]:
    code = currency.upper()
    return 10 ** exponent(code), 10 ** _STRIPE_EXPONENTS.get(code, exponent(code))


def is_charge(reference: str) -> bool:
    return reference.startswith(("ch_", "py_"))


def metadata(instruction: RefundRequest) -> dict[str, str]:
    return {
        "ledger_id": instruction.ledger_id,
        "ledger_order_id": instruction.order_id,
        "ledger_refund_id": instruction.refund_id,
        "ledger_leg_id": instruction.leg_id,
    }


def receipt(refund: Mapping[str, Any]) -> ProviderRefund:
    ours = refund.get("metadata") or {}
    destination = refund.get("destination_details") or {}
    return ProviderRefund(
        reference=refund["id"],
        amount=from_stripe(refund["amount"], refund["currency"]),
        # A status that is new to us keeps the money held.
        status=refund["status"] if refund.get("status") in get_args(ProviderRefundStatus) else "pending",
        created_at=datetime.fromtimestamp(refund["created"], UTC),
        ledger_id=ours.get("ledger_id"),
        order_id=ours.get("ledger_order_id"),
        leg_id=ours.get("ledger_leg_id"),
        status_reason=refund.get("failure_reason") or refund.get("pending_reason"),
        bank_reference=(destination.get(destination.get("type")) or {}).get("reference"),
        balance_transaction=_id_of(refund.get("balance_transaction")),
        failure_balance_transaction=refund.get("failure_balance_transaction"),
    )


def _id_of(link: Mapping[str, Any] | str | None) -> str | None:
    """A link to another object is its id, or the whole object if it was expanded."""
    return link["id"] if isinstance(link, Mapping) else link


def captured(charge: Mapping[str, Any]) -> int:
    """A bank debit shows its whole amount as captured while it is pending, and after it has failed."""
    return from_stripe(charge["amount_captured"], charge["currency"]) if charge["paid"] else 0


def was_taken_in_full(charge: Mapping[str, Any]) -> bool:
    return bool(charge["paid"] and charge["amount_captured"] >= charge["amount"])


def returned_money(refund: Mapping[str, Any], charge: Mapping[str, Any] | None) -> bool:
    """Before API version 2025-03-31, cancelling a payment or capturing a part made a Refund of the rest.

    Unless the charge was taken in full, the refund's balance transaction must have been expanded.
    """
    if refund.get("reason") == "expired_uncaptured_charge" or (charge and not charge["captured"]):
        return False
    transaction = refund.get("balance_transaction")
    return not (isinstance(transaction, Mapping) and transaction["reporting_category"] in _NEVER_TAKEN)


def statement_line(refund: Mapping[str, Any]) -> Line:
    found, currency = receipt(refund), refund["currency"].upper()
    return Line(
        where="Stripe's API",
        kind="refund",
        at=datetime.fromtimestamp(refund["created"], UTC),
        amount=to_decimal(found.amount, currency),
        currency=currency,
        transaction=found.balance_transaction,
        reference=found.reference,
        payment=refund.get("payment_intent") or _id_of(refund.get("charge")),
        leg_id=found.leg_id,
        status=found.status,
    )


def dispute(found: Mapping[str, Any], payment: str) -> Dispute:
    status: DisputeStatus = "open"
    if found["status"].startswith("warning_"):
        status = "inquiry"
    elif found["status"] in ("won", "lost", "prevented"):
        status = found["status"]
    amount = from_stripe(found["amount"], found["currency"])
    return Dispute(dispute_id=found["id"], payment=payment, amount=amount, status=status)


def payments_named_by(event: object) -> set[str]:
    """An order may know its payment by either id, so both are given. Webhooks can be of any shape."""
    match event:
        case {"type": kind, "data": {"object": dict(about)}} if kind in EVENT_TYPES:
            charge = about.get("id") if about.get("object") == "charge" else about.get("charge")
            names = (charge, about.get("payment_intent"))
            return {name for name in names if isinstance(name, str) and name.isascii() and name.isprintable()}
    return set()
