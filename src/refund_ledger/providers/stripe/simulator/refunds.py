"""When a charge can be refunded, and what can happen to the refund afterwards."""

from .disputes import review_warnings
from .events import announce
from .payments import left_to_refund, save_charge
from .store import Kind, Row, Store
from .wire import Json, Refused

_NEXT_STATUSES = {
    "pending": ("succeeded", "failed", "requires_action"),
    "requires_action": ("pending", "failed", "canceled"),
    "succeeded": ("failed", "requires_action", "canceled"),
    "failed": (),
    "canceled": (),
}
_DEFAULT_FAILURE_REASON = {"failed": "unknown", "canceled": "merchant_request"}
_AMOUNT_STEP = {"isk": 100, "ugx": 100, "bhd": 10, "jod": 10, "kwd": 10, "omr": 10, "tnd": 10}
_SECONDS_TO_GIVE_BANK_DETAILS = 45 * 24 * 3600


def create_refund(
    store: Store,
    charge: Row,
    amount: int | None,
    metadata: dict[str, str],
    *,
    reason: str | None = None,
    status: str = "succeeded",
    idempotency_key: str | None = None,
) -> Json:
    """Raises Refused before changing anything, so that the refusal can be stored on its own."""
    refund = new_refund(store, charge, _amount_to_refund(store, charge, amount), metadata, reason)
    refund = _with_status(store, refund, status, None)
    charge = _record(store, charge, refund, "refund.created", idempotency_key)
    if status != "failed":
        announce(store, charge.account, "charge.refunded", charge.body, idempotency_key)
    return refund


def new_refund(store: Store, charge: Row, amount: int, metadata: dict[str, str], reason: str | None) -> Json:
    return {
        "id": store.next_id("re"),
        "object": "refund",
        "amount": amount,
        "balance_transaction": store.next_id("txn"),
        "charge": charge.body["id"],
        "created": store.now(),
        "currency": charge.body["currency"],
        "destination_details": _card({"reference_status": "pending"}),
        "metadata": metadata,
        "payment_intent": charge.body["payment_intent"],
        "reason": reason,
        "receipt_number": None,
        "source_transfer_reversal": None,
        "transfer_reversal": None,
    }


def move_refund(store: Store, refund_id: str, status: str, failure_reason: str | None) -> Json:
    before = store.get(Kind.REFUND, refund_id).body
    if status not in _NEXT_STATUSES[before["status"]]:
        raise ValueError(f"A refund cannot go from {before['status']} to {status}.")
    refund = _with_status(store, before, status, failure_reason)
    _record(store, store.get(Kind.CHARGE, refund["charge"]), refund, "refund.updated", None)
    return refund


def _amount_to_refund(store: Store, charge: Row, amount: int | None) -> int:
    name, currency = charge.body["id"], charge.body["currency"]
    left = left_to_refund(store, charge)
    if not charge.body["captured"]:
        raise Refused(f"Charge {name} is not captured. Cancel the payment instead.")
    if charge.body["status"] == "failed":
        raise Refused(f"Charge {name} has failed.", code="charge_not_refundable")
    if not all(dispute["is_charge_refundable"] for dispute in store.of_charge(Kind.DISPUTE, charge)):
        raise Refused(f"Charge {name} is charged back.", code="charge_disputed")
    if left <= 0:
        raise Refused(f"Charge {name} is already refunded in full.", code="charge_already_refunded")
    if amount is None:
        return left
    if amount % (step := _AMOUNT_STEP.get(currency, 1)):
        raise Refused(f"Amounts in {currency} must be multiples of {step}.", param="amount")
    if amount > left:
        raise Refused(f"The amount {amount} is more than the {left} left on charge {name}.", param="amount")
    return amount


def _with_status(store: Store, before: Json, status: str, failure_reason: str | None) -> Json:
    # Stripe omits fields that do not apply instead of sending null, and the SDK raises on reading one.
    refund = before | {"status": status}
    refund.pop("pending_reason", None)
    refund.pop("next_action", None)
    if status == "succeeded":
        trace_number = store.next_id("arn")
        refund["destination_details"] = _card({"reference_status": "available", "reference": trace_number})
    elif status == "pending":
        refund["pending_reason"] = "processing"
    elif status == "requires_action":
        details = {"expires_at": store.now() + _SECONDS_TO_GIVE_BANK_DETAILS}
        refund["next_action"] = {"type": "display_details", "display_details": details}
    else:
        refund["failure_reason"] = failure_reason or _DEFAULT_FAILURE_REASON[status]
        refund["failure_balance_transaction"] = store.next_id("txn")
    return refund


def _card(reference: Json) -> Json:
    card = {"type": "refund", "reference_type": "acquirer_reference_number", **reference}
    return {"type": "card", "card": card}


def _record(store: Store, charge: Row, refund: Json, event_type: str, idempotency_key: str | None) -> Row:
    store.put(Kind.REFUND, charge.account, refund)
    announce(store, charge.account, event_type, refund, idempotency_key)
    if refund["status"] == "failed":
        announce(store, charge.account, "refund.failed", refund, idempotency_key)
    charge = Row(charge.account, save_charge(store, charge))
    review_warnings(store, charge)
    return charge
