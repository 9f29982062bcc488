"""Checks that nobody can override. Whose order it is has been settled before these run."""

from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.pricing import items_of_known_worth
from ledger.domain.orders.order import line_part
from ledger.domain.orders.provider import REPLACEMENT


def invalid_proposal(given: CheckInput) -> str | None:
    for index, item in enumerate(given.request.items):
        if line_part(item.line_id) not in given.order.parts:
            return f"items.{index}.line_id: the order has no line {item.line_id!r}"
    return None


def test_order(given: CheckInput) -> str | None:
    is_barred = given.order.test and not given.policy.allow_test_orders
    return "The shop marks this as a test order, so nobody paid for it." if is_barred else None


def fees_exceed_price(given: CheckInput) -> str | None:
    if not given.price.fees_take_everything:
        return None
    rules = (
        each.set_by(key) for _, each in given.appraisal.lines for key in ("restocking_percent", "return_fee")
    )
    names = dict.fromkeys(f"the rule {rule.name!r}" for rule in rules if rule)
    return (
        f"The fees of {' and '.join(names) or f'the reason {given.request.reason!r}'} take the whole price."
    )


def disputed(given: CheckInput) -> str | None:
    return "A dispute on this order is open or lost." if given.state.is_disputed else None


def already_refunded(given: CheckInput) -> str | None:
    if invalid_proposal(given) or _more_than_bought(given):
        return None
    for item in given.request.items:
        left = given.state.left[line_part(item.line_id)]
        # With no units left, a line is still worth whatever money a cut left on it.
        if item.quantity > left.units and (left.units > 0 or left.money <= 0):
            return f"Line {item.line_id!r} has {left.units} of its units left, not {item.quantity}."
    was_paid_for = any(given.state.parts[share.part].paid for share in given.price.worth)
    if was_paid_for and not any(share.amount for share in given.price.worth):
        return "Earlier refunds have paid all that this was worth."
    return None


def exceeds_refundable(given: CheckInput) -> str | None:
    if invalid_proposal(given) or already_refunded(given) or given.price.fees_take_everything:
        return None
    if excess := _more_than_bought(given):
        return excess
    if not given.price.shares:
        return f"The most that we can refund for this is {given.show(given.price.maximum)}."
    return None


def _more_than_bought(given: CheckInput) -> str | None:
    for item in given.request.items:
        bought = given.order.parts[line_part(item.line_id)].units
        if item.quantity > bought:
            return f"Line {item.line_id!r} had {bought} units, not {item.quantity}."
    return None


def refund_to_not_allowed(given: CheckInput) -> str | None:
    """Hard, because sending money somewhere new is what someone who has taken over an account asks for."""
    request = given.request
    if request.refund_to is None:
        return None
    if request.refund_to not in given.terms.refund_to:
        return f"The policy does not allow {request.refund_to!r} for this reason."
    if request.refund_to == REPLACEMENT and not _is_of_whole_items(given):
        return "A replacement is of whole items, with no shipping and no lower amount."
    return None if request.refund_to_vouched else f"The host did not vouch for {request.refund_to!r}."


def _is_of_whole_items(given: CheckInput) -> bool:
    """Goods are sent whatever the sum, so each unit that has a price must be there to be used up."""
    request, taken = given.request, {share.part: share.units for share in given.price.shares}
    if request.shipping or not request.items:
        return False
    named = items_of_known_worth(given.state, request)
    return not taken or all(taken.get(part) == units for part, units in named.items())


HARD_CHECKS = (
    invalid_proposal,
    test_order,
    disputed,
    already_refunded,
    fees_exceed_price,
    exceeds_refundable,
    refund_to_not_allowed,
)
