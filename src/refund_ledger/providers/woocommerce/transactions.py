"""What a WooCommerce order took and gave back."""

from collections import Counter

from ledger.domain.orders.order import EntryStatus
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

from .rounding import money

_UNPAID = ("pending", "failed", "checkout-draft", "auto-draft")
_STATUS_RECORD = "order fully refunded"
# A gateway's plugin names the gateway when it copies a refund, in any language.
_GATEWAYS = ("stripe", "paypal")
# On a refund only. The order's own `_stripe_refund_id` does not say which of its refunds it means.
_REFUND_ID_KEYS = ("_stripe_refund_id", "_wcpay_refund_id")


def payments_of(order: Fields, order_id: str, status: str, gifts: int) -> list[dict[str, object]]:
    # The plugin can miss a capture that staff make in Stripe's dashboard.
    unconfirmed = status not in _UNPAID and meta(order, "_stripe_charge_captured") == "no"
    paid = unconfirmed or _was_paid(order, status)
    taken = money(order, "total") if paid else 0
    if status == "refunded" and not paid:
        # What was really paid back must have been taken.
        last = _last_of_a_full_refund(order)
        given_back = sum(_amount(refund) for refund in _refunds(order) if _status(refund, last) == "paid")
        taken = min(given_back, money(order, "total"))
    ids = meta(order, "_stripe_intent_id"), order.text("transaction_id")
    payments = [mapping.payment(order_id, [order.word("payment_method")], taken, *ids)]
    if gifts:
        payments.append(mapping.payment(f"{order_id}-gift_card", ["gift_card"], gifts if paid else 0))
    return [payment | {"capture_unconfirmed": unconfirmed} for payment in payments]


def reports_of(order: Fields, status: str, lines: list[Charge]) -> list[dict[str, object]]:
    last = _last_of_a_full_refund(order)
    reports = [_report(refund, _status(refund, last), lines) for refund in _refunds(order)]
    unlisted = money(order, "total") - sum(map(_amount, _refunds(order)))
    # The status outlives a deleted refund, and a plugin may set it without making one.
    if status == "refunded" and unlisted > 0 and _was_paid(order, status):
        reports.append({"reference": "status-refunded", "amount": unlisted, "status": "unconfirmed"})
    return reports


def _was_paid(order: Fields, status: str) -> bool:
    if status in _UNPAID:
        return False
    if status in ("completed", "delivered") or order.has("date_completed_gmt"):
        return True
    # Cash on delivery is `processing` before anyone has paid.
    return order.word("payment_method") != "cod" and (status == "processing" or order.has("date_paid_gmt"))


def _refunds(order: Fields) -> list[Fields]:
    return [refund for refund in order.each("refunds") if _amount(refund)]


def _last_of_a_full_refund(order: Fields) -> int | None:
    """The id of the refund that brought the list up to the order's total."""
    refunds = _refunds(order)
    if sum(map(_amount, refunds)) < money(order, "total"):
        return None
    return max((refund.id("id") for refund in refunds), default=None)


def _status(refund: Fields, last: int | None) -> EntryStatus:
    """Setting an order to Refunded pays nothing, but records a refund of the rest, with a fixed reason.

    That reason is in the site's language, so any record of that shape is unconfirmed too.
    """
    reason = refund.word("reason")
    if refund.flag("refunded_payment") or refund.each("line_items") or _provider_reference(refund):
        return "paid"
    if mapping.ledger_refund_id(reason) or any(gateway in reason for gateway in _GATEWAYS):
        return "paid"
    is_status_record = reason.rstrip(".") == _STATUS_RECORD or (reason and refund.id("id") == last)
    return "unconfirmed" if is_status_record else "paid"


def _report(refund: Fields, status: EntryStatus, lines: list[Charge]) -> dict[str, object]:
    """An order lists only each refund's total, unless the shop's code put the whole refund there."""
    units: Counter[str] = Counter()
    for item in refund.each("line_items"):
        count = abs(item.number("quantity"))
        units[meta(item, "_refunded_item_id")] += 0 if count % 1 else int(count)
    return {
        "reference": str(refund.id("id")),
        "amount": _amount(refund),
        "status": status,
        "at": refund.time("date_created_gmt"),
        "items": [
            {"line_id": line.line_id, "quantity": units[line.line_id]}
            for line in lines
            if units[line.line_id] and not line.measure  # One metre back is not the whole line.
        ],
        "ledger_refund_id": mapping.ledger_refund_id(refund.text("reason")),
        "provider_reference": _provider_reference(refund),
    }


def _provider_reference(refund: Fields) -> str | None:
    return mapping.stripe_refund_id(*(meta(refund, key) for key in _REFUND_ID_KEYS))


def _amount(refund: Fields) -> int:
    name = "amount" if refund.has("amount") else "total"
    refund.require(name)
    return abs(money(refund, name, signed=True))


def meta(source: Fields, key: str) -> str:
    return next((entry.text("value") for entry in source.each("meta_data") if entry.get("key") == key), "")
