"""What a recorded event means for an order whose proposals were decided afresh.

Facts from outside always count. What people, time and the provider did to a refund counts wherever the
replayed refund stands where it could have happened.
"""

from collections.abc import Sequence
from contextlib import suppress

from ledger.domain.common.errors import Refused
from ledger.domain.decisions import returns
from ledger.domain.decisions.appraisal import appraise
from ledger.domain.decisions.legs import plan_legs, trim_legs
from ledger.domain.decisions.pricing import scale
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.retired_events import RefundEchoed
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item, Order, line_part
from ledger.domain.streams.administration import Context


def carry_over(
    event: e.Event, recorded: OrderState, state: OrderState, context: Context
) -> Sequence[e.Event]:
    """`recorded` is the real order just before the event, and `state` the replayed one."""
    if isinstance(event, e.OrderRecorded):
        return [_with_lines_in_use(event, state)]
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
            return _receipt(event, recorded.refunds[event.refund_id], state, context)
    return [event] if _could_happen(event, recorded.refunds[event.refund_id], refund, context) else []


def _with_lines_in_use(event: e.OrderRecorded, state: OrderState) -> e.OrderRecorded:
    """The shop was free to drop a line that only the replay has refunded. It stays, with no units."""
    in_use = {share.part for refund in state.refunds.values() for share in refund.taken}
    dropped = [
        line.model_copy(update={"removed": line.quantity})
        for line in state.order.lines
        if line_part(line.line_id) in in_use and line.line_id not in event.order.lines_by_id
    ]
    if not dropped:
        return event
    fields = {name: getattr(event.order, name) for name in Order.model_fields}
    return event.model_copy(update={"order": Order(**fields | {"lines": (*event.order.lines, *dropped)})})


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


def _receipt(event: e.ReturnReceived, recorded: Refund, state: OrderState, context: Context) -> list[e.Event]:
    """The replay may ask for other lines than the record did. Only what really failed to come is missing."""
    refund = state.refunds[event.refund_id]
    asked = recorded.terms.to_return if recorded.terms else recorded.request.items
    came = {item.line_id: 0 for item in asked} | {
        item.line_id: item.quantity for item in event.items or asked
    }
    items = [
        Item(line_id=item.line_id, quantity=quantity)
        for item in returns.terms_of(refund, context.policy).to_return
        if (quantity := min(item.quantity, came.get(item.line_id, item.quantity)))
    ]
    with suppress(Refused):  # At the replayed price, what arrived may be worth nothing.
        if items:
            return returns.receive(state, refund, items, event.by, context)
    return [e.RefundCancelled(at=event.at, refund_id=refund.refund_id, by=event.by)]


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
