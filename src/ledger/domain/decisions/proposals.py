"""From a request to a verdict: whose order it is, whether it is a repeat, the checks, the tier, the hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger.domain.common import ids
from ledger.domain.decisions.check_input import CheckInput, History
from ledger.domain.decisions.checks import Judgement, consider
from ledger.domain.decisions.checks.history import REPEAT_WINDOW, signals_on_the_order
from ledger.domain.decisions.legs import plan_legs
from ledger.domain.decisions.returns import approval
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.customer_messages import reasons, refusal
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.policy.messages import Wording
from ledger.domain.requests.request import Request
from ledger.domain.streams import customer as customers
from ledger.domain.streams.administration import Context

MAX_REQUESTS_PER_ORDER = 2_000
# These say nothing new about the customer's conduct.
_NOT_STRIKES = {
    "invalid_proposal",
    "disputed",
    "already_refunded",
    "refund_to_not_allowed",
    "test_order",
    "fees_exceed_price",
    "fraud_flag",
    "person_required",
}


@dataclass(frozen=True)
class Requester:
    """Who is asking about which order, and what is known of them."""

    customer_id: str
    order_id: str
    customer: customers.Customer
    history: History
    signals: frozenset[str] = frozenset()  # from screening the rest of the conversation
    typed_order_id: str | None = None


@dataclass(frozen=True)
class Decision:
    """`answer` is the id of the refund that answers the request, or a verdict that has no refund."""

    answer: str | Verdict
    order_events: Sequence[e.Event] = ()
    customer_events: Sequence[e.Event] = ()


def propose(
    state: OrderState | None, requester: Requester, request: Request, workflow_id: str, context: Context
) -> Decision:
    if state is None or state.order.customer_id != requester.customer_id:
        return order_not_found(state, requester, request, context)
    if refund_id := state.requests.get(request.request_id):
        first = state.refunds[refund_id].request
        rerouted = first.request_id == request.request_id and first.refund_to != request.refund_to
        if _asks_for(request, state.refunds[refund_id]) and not rerouted:
            return Decision(refund_id)
        return refuse(state, request, "request_conflict", context)
    if state.request_count >= MAX_REQUESTS_PER_ORDER:
        return refuse(state, request, "too_many_requests", context)
    if twin := look_alike(state, request, context):
        repeated = e.ProposalRepeated(at=context.now, refund_id=twin.refund_id, request_id=request.request_id)
        return Decision(twin.refund_id, [repeated])
    request = request.with_signals(requester.signals | signals_on_the_order(state))
    given, judgement = consider(state, requester.customer, request, requester.history, context)
    return _decide(given, judgement, requester, workflow_id, context)


def look_alike(state: OrderState, request: Request, context: Context) -> Refund | None:
    """An open or paid refund that this request repeats. Agents often call a tool twice."""
    if request.additional:
        return None
    for refund in reversed(state.refunds.values()):
        if (
            context.now - refund.proposed_at < REPEAT_WINDOW
            and refund.holds_money
            and _asks_for(request, refund)
        ):
            return refund
    return None


def order_not_found(
    state: OrderState | None, requester: Requester, request: Request, context: Context
) -> Decision:
    """An unknown order and someone else's get the same answer. Only the record tells them apart."""
    now, order_id = context.now, requester.order_id
    turned_away = customers.ProposalTurnedAway(
        at=now,
        code="order_not_found",
        detail="Someone else's order." if state else "Unknown order.",
        order_id=order_id,
        request_id=request.request_id,
    )
    events = customers.turn_away(requester.customer, turned_away)
    case_id = ids.derive("case", context.admin.ledger_id, requester.customer_id, order_id)
    if events and _agent_approves(request) and case_id not in requester.customer.cases:
        events.append(
            customers.CaseOpened(
                at=now,
                case_id=case_id,
                why="order_not_found",
                order_id=order_id,
                conversation_id=request.conversation_id,
                details=request.details,
            )
        )
    if state:
        events += customers.strike(
            requester.customer, order_id, "order_not_found", context.policy.customers, now
        )
    code = "order_unavailable" if context.order_unconfirmed else "order_not_found"
    # The order's own id or language would show that it exists.
    typed = requester.typed_order_id or order_id
    return Decision(refusal(code, context.admin.policy_version, Wording(context.policy), typed), (), events)


def refuse(state: OrderState, request: Request, code: str, context: Context) -> Decision:
    wording = Wording(context.policy, state.order.locale)
    verdict = refusal(code, context.admin.policy_version, wording, state.order.order_id)
    known = {"currency": state.order.currency, "refundable": state.balance.refundable}
    return Decision(verdict.model_copy(update=known), record_refusal(state, request, (code,), context))


def record_refusal(
    state: OrderState, request: Request, codes: tuple[str, ...], context: Context
) -> list[e.Event]:
    repeated = any(
        (old.request.request_id, old.request.amount, old.codes) == (request.request_id, request.amount, codes)
        and old.request.is_about_the_same(request)
        for old in state.refused
    )
    if repeated or state.request_count >= MAX_REQUESTS_PER_ORDER:
        return []
    return [e.ProposalRefused(at=context.now, request=request, codes=codes)]


def _decide(
    given: CheckInput, judgement: Judgement, requester: Requester, workflow_id: str, context: Context
) -> Decision:
    now, request, price, version = context.now, given.request, given.price, context.admin.policy_version
    refund_id = ids.derive("rf", context.admin.ledger_id, requester.order_id, request.request_id)
    hard_block = any(finding.kind == "hard" for finding in judgement.failed)
    events: list[e.Event] = [
        e.RefundProposed(at=now, refund_id=refund_id, request=request, workflow_id=workflow_id),
        e.RefundValidated(
            at=now,
            refund_id=refund_id,
            amount=0 if hard_block else price.amount,
            maximum=price.maximum,
            passed=judgement.passed,
            failed=judgement.failed,
            facts=given.facts,
            terms=given.appraisal.recorded,
        ),
    ]
    if judgement.score:
        events.append(e.RefundScored(at=now, refund_id=refund_id, score=judgement.score))
    events.append(e.TierAssigned(at=now, refund_id=refund_id, tier=judgement.tier, policy_version=version))
    if judgement.tier == "block":
        if _agent_approves(request) or request.started_by or given.terms.position == "assisted":
            events.append(e.RefundEscalated(at=now, refund_id=refund_id))
        return Decision(
            refund_id, events, () if request.started_by else _strike(requester, judgement, context)
        )
    legs = plan_legs(given.state, refund_id, price.amount, context, request.refund_to)
    events.append(
        e.RefundHeld(at=now, refund_id=refund_id, amount=price.amount, shares=price.shares, legs=legs)
    )
    if judgement.tier == "auto":
        events += approval(refund_id, given.appraisal.recorded, context.policy, None, now)
    return Decision(refund_id, events)


def _strike(requester: Requester, judgement: Judgement, context: Context) -> list[e.Event]:
    code = reasons(judgement.failed)[0].code
    if code in _NOT_STRIKES:
        return []
    return customers.strike(
        requester.customer, requester.order_id, code, context.policy.customers, context.now
    )


def _asks_for(request: Request, refund: Refund) -> bool:
    # Leaving the amount out, and naming the amount that the ledger computed, are the same request.
    first = refund.request
    same_amount = request.amount == first.amount or (
        (request.amount or refund.maximum) == (first.amount or refund.maximum)
    )
    return same_amount and request.is_about_the_same(first)


def _agent_approves(request: Request) -> bool:
    return request.assessment is not None and request.assessment.decision == "approve"
