"""How much of a payment arrives: a later capture, or a bank debit that clears or fails."""

from .events import announce
from .payments import change_charge
from .refunds import new_refund
from .store import Kind, Row, Store
from .wire import Json


def capture(store: Store, charge: Row, amount: int, refund_the_rest: bool) -> Json:
    """Capturing nothing stands for cancelling the payment."""
    rest = charge.body["amount"] - amount
    if charge.body["captured"] or store.of_charge(Kind.REFUND, charge) or amount < 0 or rest < 0:
        raise ValueError(f"{charge.body['id']} has no authorisation for {amount}.")
    if rest and refund_the_rest:
        refund = new_refund(store, charge, rest, {}, None) | {"status": "succeeded"}
        if not amount:
            refund["balance_transaction"] = None
        store.put(Kind.REFUND, charge.account, refund)
        store.put(Kind.RELEASE, charge.account, {"id": refund["id"]})
    terms = {"amount_captured": amount, "captured": amount > 0}
    captured = change_charge(store, Row(charge.account, charge.body | terms))
    if amount:
        announce(store, charge.account, "charge.captured", captured)
    if rest and refund_the_rest:
        announce(store, charge.account, "charge.refunded", captured)
    return captured


def move_charge(store: Store, charge: Row, status: str) -> Json:
    """`amount_captured` stays as it was: only `paid` and `status` show that the money has not come."""
    if status not in ("pending", "succeeded", "failed"):
        raise ValueError(f"'{status}' is not a charge status.")
    outcome = {"status": status, "paid": status == "succeeded"}
    moved = change_charge(store, Row(charge.account, charge.body | outcome))
    announce(store, charge.account, f"charge.{status}", moved)
    return moved
