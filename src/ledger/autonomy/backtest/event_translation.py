"""What a recorded event means for an order whose proposals were decided afresh.

Facts from outside always count. What people, time and the provider did to a refund counts wherever the
replayed refund stands where it could have happened.
"""

from collections.abc import Sequence

from ledger.domain.common.errors import Refused
from ledger.domain.decisions import returns
from ledger.domain.decisions.appraisal import appraise
from ledger.domain.decisions.legs import plan_legs, trim_legs
from ledger.domain.decisions.pricing import scale
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.retired_events import RefundEchoed
from ledger.domain.order_stream.state import OrderState
from ledger.domain.streams.administration import Context


def carry_over(
    event: e.Event, recorded: OrderState, state: OrderState, context: Context
) -> Sequence[e.Event]:
    """`recorded` is the real order just before the event, and `state` the replayed one."""
    if not isinstance(event, e.RefundEvent) or isinstance(event, RefundEchoed):
        return [event]
    refund = state.refunds.get(event.refund_id)
    if refund is None:  # The replay took the proposal for a repeat.
        return []
    match event:
        case e.ExceptionGranted() if refund.stage == "blocked":
            return _exception(event, refund, state, context)
        case e.RefundCut() if refund.stage == "awaiting_review" and event.amount < refund.amount:
            shares = scale(state.without(refund.refund_id), refund.shares, event.amount)
            return [event.model_copy(update={"shares": shares, "legs": trim_legs(refund, event.amount)})]
        case e.ReturnReceived() if refund.stage == "awaiting_return":
            try:
                return returns.receive(state, refund, event.items, event.by, context)
            except Refused:  # At the replayed price, what arrived is worth nothing.
                return [e.RefundCancelled(at=event.at, refund_id=refund.refund_id, by=event.by)]
    return [event] if _could_happen(event, recorded.refunds[event.refund_id], refund, context) else []


def _could_happen(event: e.RefundEvent, recorded: Refund, refund: Refund, context: Context) -> bool:
    match event:
        case e.DoubtAnswered():
            return True
        case e.RefundApproved() | e.RefundRejected() | e.RefundExpired(waiting_for="review"):
            return refund.stage == "awaiting_review"
        case e.RefundExpired():
            return refund.stage == "awaiting_return"
        case e.RefundCancelled():
            return refund.stage in ("awaiting_review", "awaiting_return", recorded.stage)
        case e.ReturnRequested():
            return refund.stage == "approved" and bool(returns.terms_of(refund, context.policy).to_return)
        case e.LegEvent() | e.RefundRetried() | e.RefundRecalled() | e.RefundClosed():
            return _payout(refund) == _payout(recorded)
        case e.RefundPaidElsewhere() | e.RefundOwedAgain():
            return _payout(refund) == _payout(recorded)
    return False


def _payout(refund: Refund) -> tuple[object, ...]:
    legs = [(leg.plan.payment, leg.plan.amount) for leg in refund.legs]
    return legs, [share.part for share in refund.shares]


def _exception(
    event: e.ExceptionGranted, refund: Refund, state: OrderState, context: Context
) -> list[e.Event]:
    priced = appraise(state, refund.request, context.policy, event.at).price
    if not priced.shares or any(finding.kind == "hard" for finding in refund.findings):
        return []
    legs = plan_legs(state, refund.refund_id, priced.amount, context, refund.request.refund_to)
    held = e.RefundHeld(
        at=event.at, refund_id=refund.refund_id, amount=priced.amount, shares=priced.shares, legs=legs
    )
    return [event, held]
