"""What an update may no longer change: whose order it is, and whatever a refund has drawn on."""

from typing import TypeVar

from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, Order, line_part

AnOrder = TypeVar("AnOrder", bound=Order)

_PRICE_OF_A_LINE = ("quantity", "unit_price", "discount", "tax")
_PRICES = ("customer_id", "currency", "discount", "shipping", "tax_included", "lines")


def frozen_change(state: OrderState, new: Order) -> str | None:
    """Says what `new` changes that it may not. Removing units is always allowed: it only leaves less."""
    old = state.order
    changed = [name for name in ("customer_id", "currency") if getattr(old, name) != getattr(new, name)]
    changed += [
        _cause(old, new, part)
        for part in _drawn_on(state)
        if old.parts_as_sold.get(part) != new.parts_as_sold.get(part)
    ]
    if changed:
        return f"{changed[0]}: cannot change, because the order already has a refund"
    used = {leg.plan.payment for refund in state.refunds.values() for leg in refund.legs}
    kept = {(payment.reference, payment.provider, payment.account) for payment in new.payments}
    for payment in old.payments:
        if payment.reference in used and (payment.reference, payment.provider, payment.account) not in kept:
            return f"payments: {payment.reference!r} has a refund, so only its captured amount can change"
    return None


def with_old_names(state: OrderState, new: AnOrder) -> AnOrder:
    """Connecting a shop renames its payments, and one that a refund drew on keeps its old name.

    A new reference at a provider that has paid is a correction, which finance must see.
    """
    old, legs = state.order.payments, [leg for refund in state.refunds.values() for leg in refund.legs]
    if [payment.captured for payment in old] != [payment.captured for payment in new.payments]:
        return new
    used = {leg.plan.payment for leg in legs}
    by_hand = used - {leg.plan.payment for leg in legs if not leg.is_manual}
    payments = tuple(
        now.model_copy(update={"provider": was.provider, "reference": was.reference})
        if was.reference in (used if was.provider != now.provider else by_hand)
        else now
        for was, now in zip(old, new.payments, strict=True)
    )
    # Payments that have only changed places would now share a reference.
    are_distinct = len({payment.reference for payment in payments}) == len(payments)
    return new.model_copy(update={"payments": payments}) if are_distinct else new


def _drawn_on(state: OrderState) -> list[str]:
    """A refund that ended with nothing sent or asked for can never need its parts again."""
    refunds = (
        refund
        for refund in state.refunds.values()
        if refund.stage not in ("rejected", "expired", "cancelled")
        or any(leg.requested for leg in refund.legs)
    )
    return list(dict.fromkeys(share.part for refund in refunds for share in refund.shares))


def _cause(old: Order, new: Order, part: str) -> str:
    for index, line in enumerate(new.lines):
        if line_part(line.line_id) == part and line.line_id in old.lines_by_id:
            was = old.lines_by_id[line.line_id]
            for name in _PRICE_OF_A_LINE:
                if getattr(was, name) != getattr(line, name):
                    return f"lines.{index}.{name}"
    if part == SHIPPING and old.shipping != new.shipping:
        return "shipping"
    # Otherwise the line is gone, or another line has changed its share of the order's discount.
    return next(
        (name for name in ("discount", "tax_included") if getattr(old, name) != getattr(new, name)), "lines"
    )


def with_old_terms(old: Order, new: Order) -> Order:
    """A capture may still fall. One that rose would pay for things that the old terms do not have."""
    captured = {payment.reference: payment.captured for payment in new.payments}
    payments = tuple(
        payment.model_copy(
            update={"captured": min(payment.captured, captured.get(payment.reference, payment.captured))}
        )
        for payment in old.payments
    )
    shipments = tuple(
        each.model_copy(
            update={"items": tuple(item for item in each.items if item.line_id in old.lines_by_id)}
        )
        for each in new.shipments
    )
    terms = {name: getattr(old, name) for name in _PRICES} | {"payments": payments, "shipments": shipments}
    return Order(**{name: getattr(new, name) for name in Order.model_fields} | terms)
