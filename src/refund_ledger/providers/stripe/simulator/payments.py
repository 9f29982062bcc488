"""Charges, and the PaymentIntents that own some of them."""

import re

from .store import Kind, Row, Store
from .wire import Json

_BARE_CHARGE = ("ch_", "py_")
_UNPAID_INTENT = {"pending": "processing", "failed": "requires_payment_method"}
_MONEY_CAME_BACK = ("failed", "canceled")


def find_charge(store: Store, reference: str) -> Row | None:
    if reference.startswith(_BARE_CHARGE):
        return store.rows[Kind.CHARGE].get(reference)
    intent = store.rows[Kind.PAYMENT_INTENT].get(reference)
    return intent and store.get(Kind.CHARGE, intent.body["latest_charge"])


def charge_of(store: Store, reference: str) -> Row:
    charge = find_charge(store, reference)
    if charge is None:
        raise ValueError(f"No such payment: '{reference}'")
    return charge


def named_charge(store: Store, account: str | None, charge_id: str | None, intent_id: str | None) -> Row:
    """The charge that a request's `charge` or `payment_intent` parameter stands for."""
    if intent_id is not None:
        charge_id = store.visible(Kind.PAYMENT_INTENT, intent_id, account, "payment_intent")["latest_charge"]
    return Row(account, store.visible(Kind.CHARGE, charge_id or "", account, "charge"))


def add_payment(
    store: Store,
    reference: str,
    amount: int,
    currency: str,
    captured: int | None = None,
    account: str | None = None,
) -> Json:
    captured = amount if captured is None else captured
    _check_payment(reference, amount, currency, captured, account)
    bare = reference.startswith(_BARE_CHARGE)
    known = find_charge(store, reference) or Row(account, _new_charge(store, reference, bare))
    account, currency = account or known.account, currency.lower()
    if (account, currency) != (known.account, known.body.get("currency")) and _has_history(store, known):
        raise ValueError(f"{reference} has a history, so its currency and account cannot change.")

    terms = {"amount": amount, "amount_captured": captured, "captured": captured > 0, "currency": currency}
    charge = change_charge(store, Row(account, known.body | terms))
    return charge if bare else store.get(Kind.PAYMENT_INTENT, reference).body


def change_charge(store: Store, charge: Row) -> Json:
    """Store a charge, and bring its PaymentIntent in line."""
    saved = save_charge(store, charge)
    if saved["payment_intent"] is not None:
        store.put(Kind.PAYMENT_INTENT, charge.account, _intent_of(saved))
    return saved


def reporting_category(store: Store, refund: Json) -> str:
    return "partial_capture_reversal" if refund["id"] in store.rows[Kind.RELEASE] else "refund"


def left_to_refund(store: Store, charge: Row) -> int:
    """`amount_refunded` also counts a part that was released and never captured."""
    paid_back = (
        each for each in _standing_refunds(store, charge) if each["id"] not in store.rows[Kind.RELEASE]
    )
    return int(charge.body["amount_captured"] - sum(refund["amount"] for refund in paid_back))


def save_charge(store: Store, charge: Row) -> Json:
    """Store a charge with its refunded total counted afresh from its refunds."""
    totals = {
        "amount_refunded": sum(refund["amount"] for refund in _standing_refunds(store, charge)),
        "refunded": charge.body["captured"] and left_to_refund(store, charge) <= 0,
    }
    return store.put(Kind.CHARGE, charge.account, charge.body | totals)


def _standing_refunds(store: Store, charge: Row) -> list[Json]:
    return [each for each in store.of_charge(Kind.REFUND, charge) if each["status"] not in _MONEY_CAME_BACK]


def _check_payment(
    reference: object, amount: object, currency: object, captured: object, account: object
) -> None:
    # The values may come straight from the JSON of the seeding route.
    if not isinstance(reference, str) or not reference:
        raise ValueError("A payment needs a reference.")
    if type(amount) is not int or type(captured) is not int or not 0 <= captured <= amount:
        raise ValueError(f"{reference}: amounts must be integers, with 0 <= captured <= amount.")
    if not isinstance(currency, str) or not re.fullmatch("[A-Za-z]{3}", currency):
        raise ValueError(f"{reference}: the currency must be a three-letter code.")
    if account is not None and (not isinstance(account, str) or not account):
        raise ValueError(f"{reference}: the account must be an account id.")


def _has_history(store: Store, charge: Row) -> bool:
    return any(store.of_charge(kind, charge) for kind in (Kind.REFUND, Kind.DISPUTE, Kind.WARNING))


def _new_charge(store: Store, reference: str, bare: bool) -> Json:
    return {
        "id": reference if bare else store.next_id("ch"),
        "object": "charge",
        "created": store.now(),
        "customer": None,
        "disputed": False,
        "livemode": False,
        "metadata": {},
        "paid": True,
        "payment_intent": None if bare else reference,
        "status": "succeeded",
    }


def _intent_of(charge: Json) -> Json:
    return {
        "id": charge["payment_intent"],
        "object": "payment_intent",
        "amount": charge["amount"],
        "amount_capturable": 0 if charge["captured"] else charge["amount"],
        "amount_received": charge["amount_captured"] if charge["paid"] else 0,
        "created": charge["created"],
        "currency": charge["currency"],
        "customer": None,
        "latest_charge": charge["id"],
        "livemode": False,
        "metadata": {},
        "status": _UNPAID_INTENT.get(
            charge["status"], "succeeded" if charge["captured"] else "requires_capture"
        ),
    }
