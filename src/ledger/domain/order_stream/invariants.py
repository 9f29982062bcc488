"""What must hold of the money whatever the rules decided. Checked before saving and on verification."""

from collections import Counter
from dataclasses import replace

from ledger.domain.common.errors import InvariantBroken
from ledger.domain.external_refunds.records import ExternalRecords
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState

# Only these events take money by the ledger's own choice. Facts from outside may overdraw an order.
GROWS_A_HOLD = (e.RefundHeld, e.RefundRetried)


def evolve_checked(before: OrderState | None, event: e.Event) -> OrderState:
    state = evolve(before, event)
    if before is None or not isinstance(event, e.RefundEvent):
        return state
    refund = state.refunds[event.refund_id]
    if isinstance(event, e.RefundSized):
        _check_sums(refund)
    if isinstance(event, GROWS_A_HOLD):
        _require(refund, not overdraws(_as_then_counted(state), refund), "holds more than was paid")
    elif isinstance(event, e.RefundSized):
        _require(refund, refund.amount <= before.refunds[event.refund_id].amount, "grew after its hold")
    if isinstance(event, e.PayoutClaimed | e.PayoutRequested):
        _require(refund, refund.stage == "approved", "is being paid without approval")
    if isinstance(event, e.RefundRejected | e.RefundCancelled | e.RefundExpired):
        sent = any(leg.may_have_been_sent for leg in refund.legs)
        _require(refund, not sent, "was released after a send")
    return state


def overdraws(state: OrderState, refund: Refund) -> bool:
    """Whether the order, or a payment or part that this refund draws on, has given more than it had."""
    payments = state.payments
    return (
        sum(payment.left for payment in payments.values()) < state.balance.fees
        or any(payments[leg.plan.payment].left < 0 for leg in refund.legs if leg.is_open)
        or any(state.left[share.part].money < 0 for share in refund.taken if share.amount or share.fees)
        or _takes_a_unit_twice(state, refund)
    )


def _takes_a_unit_twice(state: OrderState, refund: Refund) -> bool:
    """Two refunds for less than a unit's worth can both fit its money. Releases before rules allowed it."""
    if refund.terms is None:
        return False
    taken: Counter[str] = Counter()
    for each in state.refunds.values():
        taken.update({share.part: share.units for share in each.taken})
    return any(taken[share.part] > state.parts[share.part].units for share in refund.taken if share.units)


def _as_then_counted(state: OrderState) -> OrderState:
    """An older release may have granted a hold on a match that today's rules do not make."""
    return replace(state, external=ExternalRecords()) if state.external.from_an_older_release else state


def _check_sums(refund: Refund) -> None:
    shares = sum(share.amount for share in refund.shares)
    legs = sum(leg.plan.amount for leg in refund.legs)
    _require(refund, 0 < refund.amount == shares == legs, "has shares or legs that do not add up")
    _require(refund, all(0 <= s.tax <= s.amount for s in refund.shares), "has a share with impossible tax")


def _require(refund: Refund, condition: bool, complaint: str) -> None:
    if not condition:
        raise InvariantBroken(f"refund {refund.refund_id} {complaint}")
