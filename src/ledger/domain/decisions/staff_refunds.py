"""A refund that a person starts for a case. What could never be paid is refused, and not recorded."""

from collections.abc import Iterable
from functools import reduce

from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show
from ledger.domain.decisions.proposals import Decision
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.refund import Finding, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order import line_part
from ledger.domain.requests.request import Request


def sent_before(state: OrderState, request: Request, refund_ids: Iterable[str]) -> str | None:
    """Which of these refunds, if any, the same person started with the same request."""
    for refund in filter(None, map(state.refunds.get, refund_ids)):
        first = refund.request
        is_same = (first.started_by, first.amount) == (request.started_by, request.amount)
        if is_same and first.is_about_the_same(request):
            return refund.refund_id
    return None


def as_started(state: OrderState, request: Request, decision: Decision) -> OrderState:
    """The order with the new refund. Raises `Refused` if there is none that anyone could approve."""
    if isinstance(decision.answer, Verdict):
        raise Refused(decision.answer.reasons[0], "Not started: this order can take no more requests.")
    if twin := state.refunds.get(decision.answer):
        raise Refused(
            "already_requested",
            f"Not started: the same refund, of {show(twin.amount, state.order.currency)}, was asked for in "
            "the last day. If the customer is owed both, mark this one as an additional refund.",
        )
    after = reduce(evolve, decision.order_events, state)
    refund = after.refunds[decision.answer]
    for finding in refund.findings:
        if finding.kind == "hard":
            raise Refused(finding.code, f"Not started: {_why_not(state, request, refund, finding)}")
    return after


def _why_not(state: OrderState, request: Request, refund: Refund, finding: Finding) -> str:
    if finding.code not in ("already_refunded", "exceeds_refundable"):
        return finding.detail[0].lower() + finding.detail[1:]
    for item in request.items:
        units = state.left[line_part(item.line_id)].units
        if item.quantity > units and (units or not refund.maximum):
            name = state.order.lines_by_id[item.line_id].name or item.line_id
            return f"{name} has {units or 'none'} left to refund, and you asked for {item.quantity}."
    left = f"The order has {show(state.balance.refundable, state.order.currency)} left."
    if not refund.maximum:
        return f"nothing can be refunded for this. {left}"
    return f"the most that can be refunded for this is {show(refund.maximum, state.order.currency)}. {left}"
