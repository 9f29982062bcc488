"""Finds the capture that a payment's reference names, and all of that capture's refunds."""

import re
from typing import NamedTuple

from . import replies
from .api import Api, PayPalError

ORDER_PREFIX = "order:"
MAX_REFUNDS = 500
_REFERENCE = re.compile(rf"({ORDER_PREFIX})?[A-Z0-9]{{10,36}}")


class Located(NamedTuple):
    capture: replies.Capture
    order: replies.Order


def is_paypals(reference: str) -> bool:
    """An order from a shop's file has a stand-in, such as `order-1001`."""
    return _REFERENCE.fullmatch(reference) is not None


def capture_id_of(api: Api, reference: str) -> str | None:
    if not reference.startswith(ORDER_PREFIX):
        return reference
    order = _order(api, reference.removeprefix(ORDER_PREFIX))
    return order.capture_ids[0] if order and len(order.capture_ids) == 1 else None


def locate(api: Api, reference: str) -> Located | None:
    """None unless the capture has an order, since nothing else lists its refunds."""
    capture_id = capture_id_of(api, reference)
    capture = _capture(api, capture_id) if capture_id else None
    if capture is None:
        return None
    # The order is read after the capture, so it must list every refund that the capture's status implies.
    order_id = reference.removeprefix(ORDER_PREFIX) if reference != capture.id else capture.order_id
    order = _order(api, order_id) if order_id else None
    if order and capture.id not in order.capture_ids:
        raise PayPalError("capture_not_in_order")
    return Located(capture, order) if order else None


def references_to(api: Api, capture_id: str) -> list[str]:
    """Each form by which an order may name this capture."""
    capture = _capture(api, capture_id)
    return [capture_id, ORDER_PREFIX + capture.order_id] if capture and capture.order_id else [capture_id]


def refunds_of(api: Api, found: Located) -> list[replies.Refund]:
    """Oldest first. Each is read by itself, since the order's copy may be older or lack our ids."""
    capture, order = found
    if len(order.refund_ids) > MAX_REFUNDS or len(set(order.refund_ids)) < len(order.refund_ids):
        raise PayPalError("unusable_list_of_refunds")
    refunds = []
    for refund_id in order.refund_ids:
        refund = find_refund(api, refund_id)
        if refund is None:
            raise PayPalError("listed_refund_not_found")
        parent = refund.capture_id or (capture.id if len(order.capture_ids) == 1 else None)
        if parent not in order.capture_ids:
            raise PayPalError("refund_of_unknown_capture")
        if parent == capture.id:
            refunds.append(refund)
    if any(refund.amount.currency_code != capture.amount.currency_code for refund in refunds):
        raise PayPalError("refund_in_another_currency")
    return sorted(refunds, key=lambda refund: refund.create_time)


def find_refund(api: Api, refund_id: str) -> replies.Refund | None:
    refund = api.find(replies.Refund, f"/v2/payments/refunds/{refund_id}")
    _require_id(refund, refund_id)
    return refund


def require_complete(capture: replies.Capture, refunds: list[replies.Refund], taken_back: int) -> None:
    """An order with no refunds looks like one whose list was left out, so the other figures must agree.

    `taken_back` is what disputes may have cost, which can also mark a capture as refunded.
    """
    totals = (refund.seller_payable_breakdown.total_refunded_amount for refund in refunds)
    implied = [
        total.minor for total in totals if total and total.currency_code == capture.amount.currency_code
    ]
    implied.append({"REFUNDED": capture.amount.minor, "PARTIALLY_REFUNDED": 1}.get(capture.status, 0))
    if sum(refund.amount.minor for refund in refunds) + taken_back < max(implied):
        raise PayPalError("refunds_missing", f"PayPal lists less than it has refunded of {capture.id}.")


def _capture(api: Api, capture_id: str) -> replies.Capture | None:
    capture = api.find(replies.Capture, f"/v2/payments/captures/{capture_id}")
    _require_id(capture, capture_id)
    return capture


def _order(api: Api, order_id: str) -> replies.Order | None:
    order = api.find(replies.Order, f"/v2/checkout/orders/{order_id}")
    _require_id(order, order_id)
    return order


def _require_id(found: replies.Capture | replies.Order | replies.Refund | None, wanted: str) -> None:
    if found and found.id != wanted:
        raise PayPalError("another_id")
