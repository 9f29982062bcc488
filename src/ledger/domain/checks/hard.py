"""Checks that nobody can override. Whose order it is has been settled before these run."""

from ledger.domain.case import Case
from ledger.domain.order import line_part


def invalid_proposal(case: Case) -> str | None:
    for index, item in enumerate(case.request.items):
        if line_part(item.line_id) not in case.order.parts:
            return f"items.{index}.line_id: the order has no line {item.line_id!r}"
    return None


def disputed(case: Case) -> str | None:
    return "A dispute on this order is open or lost." if case.state.is_disputed else None


def already_refunded(case: Case) -> str | None:
    if invalid_proposal(case) or _more_than_bought(case):
        return None
    for item in case.request.items:
        left = case.state.left[line_part(item.line_id)]
        # With no units left, a line is still worth whatever money a cut left on it.
        if item.quantity > left.units and (left.units > 0 or left.money <= 0):
            return f"Line {item.line_id!r} has {left.units} of its units left, not {item.quantity}."
    was_paid_for = any(case.state.parts[share.part].paid for share in case.price.worth)
    if was_paid_for and not any(share.amount for share in case.price.worth):
        return "Earlier refunds have paid all that this was worth."
    return None


def exceeds_refundable(case: Case) -> str | None:
    if invalid_proposal(case) or already_refunded(case):
        return None
    if excess := _more_than_bought(case):
        return excess
    if not case.price.shares:
        return f"The most that we can refund for this is {case.show(case.price.maximum)}."
    return None


def _more_than_bought(case: Case) -> str | None:
    for item in case.request.items:
        bought = case.order.parts[line_part(item.line_id)].units
        if item.quantity > bought:
            return f"Line {item.line_id!r} had {bought} units, not {item.quantity}."
    return None


def refund_to_not_allowed(case: Case) -> str | None:
    """Hard, because sending money somewhere new is what someone who has taken over an account asks for."""
    request = case.request
    if request.refund_to is None:
        return None
    if request.refund_to not in case.rule.refund_to:
        return f"The policy does not allow {request.refund_to!r} for this reason."
    return None if request.refund_to_vouched else f"The host did not vouch for {request.refund_to!r}."


HARD_CHECKS = (invalid_proposal, disputed, already_refunded, exceeds_refundable, refund_to_not_allowed)
