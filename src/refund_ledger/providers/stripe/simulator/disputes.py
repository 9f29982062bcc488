"""Disputes, and the early fraud warnings that tend to come before them."""

from .events import announce
from .payments import save_charge
from .store import Kind, Row, Store
from .wire import Json

_INQUIRY = frozenset({"warning_needs_response", "warning_under_review", "warning_closed"})
_CONTESTED = frozenset({"needs_response", "under_review", "appeal_needs_response", "appeal_under_review"})
_CLOSED = frozenset({"warning_closed", "won", "lost", "prevented"})
_MERCHANT_HAS_THE_MONEY = _INQUIRY | {"won"}


def open_dispute(store: Store, charge: Row, amount: int | None, status: str) -> Json:
    standing = _standing(status)
    dispute = {
        "id": store.next_id("dp"),
        "object": "dispute",
        "amount": charge.body["amount_captured"] if amount is None else amount,
        "balance_transactions": [],
        "charge": charge.body["id"],
        "created": store.now(),
        "currency": charge.body["currency"],
        "livemode": False,
        "metadata": {},
        "payment_intent": charge.body["payment_intent"],
        "reason": "general",
        **standing,
    }
    store.put(Kind.DISPUTE, charge.account, dispute)
    announce(store, charge.account, "charge.dispute.created", dispute)
    if not dispute["is_charge_refundable"]:
        announce(store, charge.account, "charge.dispute.funds_withdrawn", dispute)
    disputed = save_charge(store, Row(charge.account, charge.body | {"disputed": True}))
    review_warnings(store, Row(charge.account, disputed))
    return dispute


def move_dispute(store: Store, dispute_id: str, status: str) -> Json:
    """Any order of statuses is allowed: Stripe documents none, and even `lost` can turn into `won`."""
    account, before = store.get(Kind.DISPUTE, dispute_id)
    dispute = store.put(Kind.DISPUTE, account, before | _standing(status))
    announce(store, account, f"charge.dispute.{'closed' if status in _CLOSED else 'updated'}", dispute)
    if dispute["is_charge_refundable"] != before["is_charge_refundable"]:
        movement = "reinstated" if dispute["is_charge_refundable"] else "withdrawn"
        announce(store, account, f"charge.dispute.funds_{movement}", dispute)
    return dispute


def warn_of_fraud(store: Store, charge: Row) -> Json:
    warning = {
        "id": store.next_id("issfr"),
        "object": "radar.early_fraud_warning",
        "actionable": _actionable(charge.body),
        "charge": charge.body["id"],
        "created": store.now(),
        "fraud_type": "unauthorized_use_of_card",
        "livemode": False,
        "payment_intent": charge.body["payment_intent"],
    }
    store.put(Kind.WARNING, charge.account, warning)
    announce(store, charge.account, "radar.early_fraud_warning.created", warning)
    return warning


def review_warnings(store: Store, charge: Row) -> None:
    """Bring a charge's warnings in line with it, after it was refunded or disputed."""
    actionable = _actionable(charge.body)
    for warning in store.of_charge(Kind.WARNING, charge):
        if warning["actionable"] != actionable:
            updated = store.put(Kind.WARNING, charge.account, warning | {"actionable": actionable})
            announce(store, charge.account, "radar.early_fraud_warning.updated", updated)


def _actionable(charge: Json) -> bool:
    return not (charge["disputed"] or charge["refunded"])


def _standing(status: str) -> Json:
    if status not in _INQUIRY | _CONTESTED | _CLOSED:
        raise ValueError(f"'{status}' is not a dispute status.")
    return {"status": status, "is_charge_refundable": status in _MERCHANT_HAS_THE_MONEY}
