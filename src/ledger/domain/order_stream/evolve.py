"""How each event changes an order's state. No rule lives here, so old streams always replay."""

from collections.abc import Iterable
from datetime import datetime
from functools import reduce

from ledger.domain.common.copying import replace
from ledger.domain.common.errors import InvariantBroken
from ledger.domain.external_refunds.records import LONG_AGO
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream import retired_events
from ledger.domain.order_stream.profiles import profile_of
from ledger.domain.order_stream.refund import Leg, Outcome, Refund, Stage
from ledger.domain.order_stream.state import OrderState

_JUDGEMENTS = (e.FirstApprovalGiven, e.RefundApproved, e.RefundRejected, e.AuditJudged)


def evolve_all(state: OrderState, events: Iterable[e.Event]) -> OrderState:
    return reduce(evolve, events, state)


def evolve(state: OrderState | None, event: e.Event) -> OrderState:
    if isinstance(event, e.OrderRecorded):
        return _order_recorded(state, event)
    if state is None:
        raise InvariantBroken(f"an order's stream starts with {type(event).__name__}")
    if isinstance(event, retired_events.Retired):
        return replace(state, external=retired_events.facts_after(state, event))
    match event:
        case e.RefundProposed(refund_id=refund_id, request=request):
            refund = Refund(refund_id, event.workflow_id, request, event.at, event.at)
            requests = state.requests | {request.request_id: refund_id}
            return replace(state, refunds=state.refunds | {refund_id: refund}, requests=requests)
        case e.OrderConfirmed():
            return _new_version(state, event)
        case e.ProposalRepeated():
            return replace(state, requests=state.requests | {event.request_id: event.refund_id})
        case e.DispatchNoticed():
            return replace(state, goods_left=True)
        case e.ShopRefundsListed():
            return replace(state, external=state.external.with_list(event.changed, event.as_of, event.at))
        case e.ShopTotalListed():
            return replace(state, external=state.external.with_total(event.total, event.as_of, event.at))
        case e.ExternalRefundObserved():
            return replace(state, external=state.external.with_refund(event.refund, event.at))
        case e.DoubtAnswered():
            return _doubt_answered(state, event)
        case e.RefundValidated(refund_id=refund_id):
            refund = state.refunds[refund_id]
            profile = profile_of(state.order, refund.request, event.amount, event.facts)
            refund = replace(
                refund,
                amount=event.amount,
                maximum=event.maximum,
                findings=event.failed,
                profile=profile,
                category_charges=event.facts.categories,
                terms=event.terms,
            )
            return replace(state, refunds=state.refunds | {refund_id: refund})
        case e.RefundEvent(refund_id=refund_id):
            refund = _evolve_refund(state.refunds[refund_id], event)
            if isinstance(event, e.RefundHeld):
                state = replace(state, priced=(*state.priced, refund_id))
            elif isinstance(event, e.RefundApproved):
                refund = replace(refund, approved_knowing=state.external, approved_order=state.order)
            elif isinstance(event, e.ReturnRequested):
                refund = replace(refund, terms=state.terms_now(refund))
            return replace(state, refunds=state.refunds | {refund_id: refund})
        case e.ProposalRefused():
            return replace(state, refused=(*state.refused, event))
        case e.QuoteIssued():
            return replace(state, quotes=state.quotes | {event.request.request_id: event})
        case e.CaptureObserved():
            return replace(state, captures=state.captures | {event.payment: event.captured})
        case e.DisputeObserved():
            return _dispute_observed(state, event)
        case e.FraudWarningObserved():
            return replace(state, fraud_warnings=state.fraud_warnings | {event.payment})
        case e.DiscrepancyResolved():
            return replace(state, resolved=state.resolved | {event.discrepancy_id})
        case e.DiscrepancyRaised():
            return replace(state, discrepancies=state.discrepancies | {event.discrepancy_id: event})
        case e.PaymentRead():  # It only marks where one reading's events begin.
            return state
    raise e.unknown_event("an order's stream", event)


def _order_recorded(state: OrderState | None, event: e.OrderRecorded) -> OrderState:
    order, state = event.order, state or OrderState(event.order)
    # The shop's news about a payment replaces what was last read from the provider.
    unchanged = {payment.reference for payment in order.payments if payment in state.order.payments}
    captures = {payment: amount for payment, amount in state.captures.items() if payment in unchanged}
    goods_left, versions = state.goods_left or order.has_left, (*state.versions, order)
    state = replace(
        state, order=order, contact=event.contact, captures=captures, goods_left=goods_left, versions=versions
    )
    return _new_version(state, event)


def _new_version(state: OrderState, event: e.OrderRecorded | e.OrderConfirmed) -> OrderState:
    updated_at, external = event.updated_at or state.updated_at, state.external
    if event.empty_list:
        external = external.with_list((), updated_at or LONG_AGO, event.at)
    if event.zero_total:
        external = external.with_total(0, updated_at or LONG_AGO, event.at)
    return replace(state, updated_at=updated_at, external=external)


def _doubt_answered(state: OrderState, event: e.DoubtAnswered) -> OrderState:
    ruling, refund = {event.ruling.record: event.ruling}, state.refunds[event.refund_id]
    refunds = state.refunds | {event.refund_id: replace(refund, rulings=refund.rulings | ruling)}
    return replace(state, rulings=state.rulings | ruling, refunds=refunds)


def _dispute_observed(state: OrderState, event: e.DisputeObserved) -> OrderState:
    dispute, followed = event.dispute, state.refund_before(event.at)
    known = state.disputes.get(dispute.dispute_id)
    if followed and dispute.status != "inquiry" and (known is None or known.status == "inquiry"):
        charged_back = _with_mishap(followed, "chargeback", dispute.dispute_id, event.at)
        state = replace(state, refunds=state.refunds | {followed.refund_id: charged_back})
    return replace(state, disputes=state.disputes | {dispute.dispute_id: dispute})


def _with_mishap(refund: Refund, kind: str, reference: str, at: datetime) -> Refund:
    if kind == "chargeback" and refund.chargeback_days is None:
        refund = replace(refund, chargeback_days=max(0, (at - refund.proposed_at).days))
    return replace(refund, mishaps=refund.mishaps | {(kind, reference)})


def _evolve_refund(refund: Refund, event: e.RefundEvent) -> Refund:
    if isinstance(event, _JUDGEMENTS) and event.by:
        refund = replace(refund, judges=(*(name for name in refund.judges if name != event.by), event.by))
    match event:
        case e.RefundScored():
            return replace(refund, score=event.score)
        case e.TierAssigned():
            is_auto = event.tier == "auto"
            return replace(
                refund,
                tier=event.tier,
                policy_version=event.policy_version,
                auto_amount=refund.amount if is_auto else 0,
                category_charges=refund.category_charges if is_auto else (),
            )
        case e.RefundHeld():
            return _enter(_resize(refund, event), "awaiting_review", event)
        case e.RefundCut():
            return replace(_resize(refund, event), was_cut=True, reviewer_agrees=False)
        case e.FirstApprovalGiven():
            refund = replace(refund, first_approver=event.by, first_approver_key=event.public_key)
            return replace(refund, approvers=refund.approvers | {event.by})
        case e.RefundApproved():
            if event.by:
                agrees = refund.reviewer_agrees is not False
                refund = replace(refund, reviewer_agrees=agrees, approvers=refund.approvers | {event.by})
            return _enter(refund, "approved", event)
        case e.ReturnRequested():
            refund = replace(refund, rma=event.rma, rma_expires_at=event.expires_at)
            return _enter(refund, "awaiting_return", event)
        case e.ReturnReceived():
            return _enter(replace(_resize(refund, event), received=event.items), "approved", event)
        case e.RefundRecalled():
            legs = tuple(replace(leg, status="held") for leg in refund.legs)
            refund = replace(refund, tier="review", findings=(*refund.findings, event.finding), legs=legs)
            return _enter(refund, "awaiting_review", event)
        case e.RefundRejected():
            return _release(replace(refund, reviewer_agrees=False), "rejected", event)
        case e.RefundCancelled():
            return _release(refund, "cancelled", event)
        case e.RefundExpired():
            return _release(refund, "expired", event)
        case e.RefundRetried():
            return replace(refund, legs=(*refund.legs, *map(Leg, event.legs)), stage_since=event.at)
        case e.ExceptionGranted():
            return replace(refund, tier="review", closed=False)
        case e.RefundEscalated():
            return replace(refund, escalated=True, closed=False)
        case e.RefundClosed():
            return replace(refund, closed=True)
        case e.RefundPaidElsewhere() | e.RefundOwedAgain():
            return replace(refund, paid_elsewhere=isinstance(event, e.RefundPaidElsewhere))
        case e.PaymentDueSoon():
            return replace(refund, is_due_soon=True)
        case e.ReviewReminded():
            return replace(refund, reminded_at=event.at)
        case e.CommandAccepted():
            if event.action in ("approve", "exception", "reject") and refund.reviewer is None:
                refund = replace(refund, reviewer=event.by)
            return replace(refund, outcomes=refund.outcomes | {event.token_id: Outcome()})
        case e.CommandRefused():
            outcome = Outcome(event.code, event.message, signed=event.by is not None)
            return replace(refund, outcomes=refund.outcomes | {event.token_id: outcome})
        case e.AuditDrawn():
            return replace(refund, audit_chance=event.chance)
        case e.AuditJudged():
            return replace(refund, audit_agrees=event.agrees, auditor=event.by)
        case e.SecondLookDrawn():
            return replace(refund, second_look=True)
        case e.SecondLookJudged():
            return replace(refund, second_agrees=event.agrees, second_judge=event.by)
        case e.OutcomeRecorded():
            return _with_mishap(refund, event.kind, event.reference or "", event.happened_at)
        case e.RefundReversed():
            return _leg_changed(_with_mishap(refund, "reversal", event.leg_id, event.at), event)
        case e.LegEvent():
            return _leg_changed(refund, event)
    raise e.unknown_event("an order's stream", event)


def _resize(refund: Refund, event: e.RefundSized) -> Refund:
    return replace(refund, amount=event.amount, shares=event.shares, legs=tuple(map(Leg, event.legs)))


def _enter(refund: Refund, stage: Stage, event: e.Event) -> Refund:
    return replace(refund, stage=stage, stage_since=event.at, reminded_at=None, first_approver=None)


def _release(refund: Refund, stage: Stage, event: e.Event) -> Refund:
    legs = tuple(replace(leg, status="released") if leg.is_open else leg for leg in refund.legs)
    return _enter(replace(refund, legs=legs), stage, event)


def _leg_changed(refund: Refund, event: e.LegEvent) -> Refund:
    changed = _evolve_leg(refund.leg(event.leg_id), event)
    if isinstance(event, e.PayoutDoubted):  # The backup may have lost an earlier claim.
        changed = replace(changed, begun_at=refund.proposed_at)
    legs = tuple(changed if leg.plan.leg_id == event.leg_id else leg for leg in refund.legs)
    # A case that a person closed reopens only if more money has come back.
    closed = refund.closed and not refund.leg(event.leg_id).holds_money
    refund = replace(refund, legs=legs)
    # A send is a fact, even where a restored backup still has the refund waiting.
    if isinstance(event, e.RefundExecuted | e.RefundPending):
        return replace(refund, stage="approved")
    if isinstance(event, e.RefundFailed | e.RefundReversed):
        was_waiting = refund.stage in ("awaiting_review", "awaiting_return")
        return replace(refund, stage="approved" if was_waiting else refund.stage, closed=closed)
    return refund


def _evolve_leg(leg: Leg, event: e.LegEvent) -> Leg:
    if isinstance(event, e.RefundPending | e.RefundExecuted | e.RefundFailed | e.RefundReversed):
        # A refund that succeeded at once was paid when the provider made it, however late the ledger heard.
        made_at = (
            event.receipt.created_at if isinstance(event, e.RefundExecuted) and not leg.receipt else None
        )
        leg = replace(leg, changed_at=min(made_at or event.at, event.at))
    match event:
        case e.PayoutRequested():
            return replace(leg, status="awaiting_payout", requested=True, begun_at=leg.begun_at or event.at)
        case e.PayoutClaimed():
            return replace(
                leg,
                status="executing" if leg.claims == 0 else leg.status,
                claims=leg.claims + 1,
                begun_at=leg.begun_at or event.at,
                instruction=event.instruction,
                global_ids=event.global_ids,
                send_before=event.send_before,
                unpaid_after=event.unpaid_after,
            )
        case e.PayoutDoubted():
            # It counts as a claim, so that the next send is never taken for the only one.
            return replace(
                leg,
                status="unknown",
                claims=leg.claims + 1,
                send_before=event.send_before,
                unpaid_after=event.unpaid_after,
                called_unpaid_at=None,
            )
        case e.PayoutUnknown():
            return replace(leg, status="unknown")
        case e.PayoutHalted():
            return replace(leg, status="unknown", halted=True)
        case e.PayoutEscalated():
            return replace(leg, status="unknown" if leg.status == "executing" else leg.status, escalated=True)
        case e.PayoutCalledUnpaid():
            return replace(leg, called_unpaid_at=event.at)
        case e.PayoutReopened():
            return replace(leg, status="unknown", receipt=None, halted=True, called_unpaid_at=None)
        case e.RefundPending():
            return replace(leg, status="pending", receipt=event.receipt, failure=None)
        case e.RefundExecuted():
            return replace(leg, status="succeeded", receipt=event.receipt, failure=None, escalated=False)
        case e.ReceiptUpdated():
            return replace(leg, receipt=event.receipt)
        case e.RefundFailed():
            return replace(leg, status="failed", receipt=event.receipt, failure=event.code)
        case e.RefundReversed():
            return replace(leg, status="reversed", receipt=event.receipt, failure=event.code)
    raise e.unknown_event("an order's stream", event)
