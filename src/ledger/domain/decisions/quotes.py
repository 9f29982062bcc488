"""A quote runs every check and holds nothing. Confirming it is a proposal, checked afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ledger.domain.decisions.alternatives import explained
from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.checks import consider
from ledger.domain.decisions.checks.history import signals_on_the_order
from ledger.domain.decisions.proposals import (
    MAX_REQUESTS_PER_ORDER,
    Decision,
    Requester,
    look_alike,
    order_not_found,
    propose,
    record_refusal,
    refuse,
)
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.customer_messages import (
    Fees,
    blocked_message,
    items_of,
    reasons,
    refusal,
)
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Quote, Verdict
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.policy.messages import Wording
from ledger.domain.policy.rules import hours
from ledger.domain.requests.proposal import Confirmation
from ledger.domain.requests.request import Request
from ledger.domain.streams import customer as customers
from ledger.domain.streams.administration import Context


@dataclass(frozen=True)
class QuoteDecision:
    quote: Quote
    order_events: Sequence[e.Event] = ()
    customer_events: Sequence[e.Event] = ()


def quote(
    state: OrderState | None, requester: Requester, request: Request, context: Context
) -> QuoteDecision:
    """`request.request_id` becomes the quote's id. Asking about one's own order is never a strike."""
    if state is None or state.order.customer_id != requester.customer_id:
        return _declined(order_not_found(state, requester, request, context))
    if state.request_count >= MAX_REQUESTS_PER_ORDER:
        return _declined(refuse(state, request, "too_many_requests", context))
    if look_alike(state, request, context):
        return _declined(refuse(state, request, "already_requested", context))
    request = request.with_signals(requester.signals | signals_on_the_order(state))
    check = partial(consider, state, requester.customer, history=requester.history, context=context)
    given, judgement = check(request)
    currency, fees = state.order.currency, Fees.of(given.price.shares)
    wording = Wording(context.policy, state.order.locale)
    findings = reasons(judgement.failed)
    codes = [finding.code for finding in findings]
    if judgement.tier == "block":
        declined = Quote(
            currency=currency,
            reason=request.reason,
            items=items_of(request),
            reasons=codes,
            maximum=given.price.maximum if "exceeds_refundable" in codes else None,
            message=blocked_message(findings[0], wording, wording.sum(given.price.maximum, currency)),
        )
        return QuoteDecision(
            explained(declined, given, check), record_refusal(state, request, tuple(codes), context)
        )
    issued = e.QuoteIssued(
        at=context.now,
        request=request,
        amount=given.price.amount,
        tier=judgement.tier,
        expires_at=context.now + hours(context.policy.returns.quote_minutes) / 60,
        policy_version=context.admin.policy_version,
    )
    offered = Quote(
        eligible=True,
        amount=issued.amount,
        currency=currency,
        reason=request.reason,
        items=items_of(request),
        fees=sum(fees),
        restocking_fee=fees.restocking_fee,
        return_fee=fees.return_fee,
        needs_an_amount=given.appraisal.recorded.needs_an_amount,
        refund_to=request.refund_to,
        quote_id=request.request_id,
        expires_at=issued.expires_at,
        tier=issued.tier,
        reasons=codes,
        message=_offer(given, judgement.tier == "review", wording),
    )
    return QuoteDecision(offered, [issued])


def _offer(given: CheckInput, is_reviewed: bool, wording: Wording) -> str:
    terms, currency, refund_to = given.appraisal.recorded, given.order.currency, given.request.refund_to
    if refund_to == REPLACEMENT:
        sentences = [wording.say("quote_replacement_with_review" if is_reviewed else "quote_replacement")]
    elif terms.needs_an_amount:
        sentences = [wording.say("quote_awaiting_amount")]
    else:
        amount = wording.sum(given.price.amount, currency, refund_to)
        sentences = [
            wording.say("quote_with_review" if is_reviewed else "quote", amount=amount),
            *Fees.of(given.price.shares).sentences(currency, wording),
        ]
    if terms.to_return:
        sentences.append(wording.say("return_first"))
    return " ".join(sentences)


def confirm(
    state: OrderState | None,
    requester: Requester,
    confirmation: Confirmation,
    workflow_id: str,
    context: Context,
) -> Decision:
    issued = state.quotes.get(confirmation.quote_id) if state else None
    if (
        state is None
        or issued is None
        or state.order.customer_id != confirmation.customer_id
        or issued.request.conversation_id != confirmation.conversation_id
    ):
        turned_away = customers.ProposalTurnedAway(
            at=context.now,
            code="quote_invalid",
            detail="No such quote here.",
            request_id=confirmation.quote_id,
        )
        verdict = refusal("quote_invalid", context.admin.policy_version, Wording(context.policy))
        return Decision(verdict, (), customers.turn_away(requester.customer, turned_away))
    request = issued.request
    if request.request_id not in state.requests:
        given, _ = consider(state, requester.customer, request, requester.history, context)
        if given.price.amount != issued.amount or context.now >= issued.expires_at:
            return refuse(state, request, "quote_invalid", context)
    return propose(state, requester, request, workflow_id, context)


def declined_quote(verdict: Verdict) -> Quote:
    return Quote(currency=verdict.currency, reasons=verdict.reasons, message=verdict.message)


def _declined(decision: Decision) -> QuoteDecision:
    assert isinstance(decision.answer, Verdict)
    return QuoteDecision(declined_quote(decision.answer), decision.order_events, decision.customer_events)
