"""How much one person may approve. Each limit is on the order, so splitting a refund in two evades none."""

from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show, to_minor
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.streams.administration import Context, Signer


def room_for(signer: Signer, state: OrderState, refund: Refund, context: Context) -> int | None:
    """The most that this person may approve of this refund. None means that their role has no limit."""
    limit = _role_limit(signer, state.order.currency, context)
    return None if limit is None else max(0, limit - _approved_by(signer, state, refund))


def require_room(signer: Signer, state: OrderState, refund: Refund, amount: int, context: Context) -> None:
    room, currency = room_for(signer, state, refund, context), state.order.currency
    if room is not None and amount > room:
        limit = (
            f"A {signer.role} may approve up to {show(_role_limit(signer, currency, context) or 0, currency)}"
        )
        if earlier := _approved_by(signer, state, refund):
            limit += f" on one order, and you have approved {show(earlier, currency)} on this one"
        raise Refused("over_reviewer_limit", f"{limit}.")


def needs_two_people(state: OrderState, refund: Refund, amount: int, context: Context) -> bool:
    thresholds, currency = context.policy.review.two_people_above, state.order.currency
    if currency not in thresholds:
        # A shop that wants two people, and has no threshold in this currency, gets two for every amount.
        return bool(thresholds)
    granted = (other for other in _others(state, refund) if other.stage != "awaiting_review")
    earlier = sum(map(_committed, granted)) + sum(each.amount for each in state.elsewhere)
    return earlier + amount > to_minor(thresholds[currency], currency)


def first_approver(refund: Refund, context: Context) -> str | None:
    """An approval stops counting when its key is revoked, even if the name is then given a new one."""
    first = context.admin.signers.get(refund.first_approver or "")
    return (
        first.name if first and not first.revoked and first.public_key == refund.first_approver_key else None
    )


def _role_limit(signer: Signer, currency: str, context: Context) -> int | None:
    limits = next((sums for role, sums in context.policy.review.limits.items() if role == signer.role), None)
    if limits is None:
        return None
    # A role that has limits, and none in this currency, may approve nothing in it.
    return to_minor(limits[currency], currency) if currency in limits else 0


def _approved_by(signer: Signer, state: OrderState, refund: Refund) -> int:
    return sum(_committed(other) for other in _others(state, refund) if signer.name in other.approvers)


def _others(state: OrderState, refund: Refund) -> list[Refund]:
    return [other for other in state.refunds.values() if other.refund_id != refund.refund_id]


def _committed(refund: Refund) -> int:
    """What failed and is still owed counts too, because a retry takes no new approval."""
    legs = [*(leg for leg in refund.legs if leg.holds_money), *refund.owed_legs]
    return sum(leg.plan.amount for leg in legs)
