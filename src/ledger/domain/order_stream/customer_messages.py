"""Turns a refund into its verdict. Messages are safe to show: they reveal no flag and no threshold."""

from collections.abc import Sequence

from ledger.domain.common.money import show
from ledger.domain.order_stream.refund import Finding, Leg, Refund, Status
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import ItemAnswer, LegVerdict, Verdict
from ledger.domain.requests.request import Request

_NEEDS_A_PERSON = "We can't arrange this refund here."
_OFFER = " A member of our team can look at it if you'd like."
_BLOCKED = {
    "invalid_proposal": "That request could not be read ({detail}).",
    "order_not_found": "We couldn't find that order on your account.",
    "order_unavailable": "We can't look up that order just now. Please try again in a few minutes.",
    "session_invalid": "We couldn't confirm who you are. Please sign in again.",
    "request_conflict": "That request id was already used for a different refund.",
    "already_requested": "A refund for this has already been requested.",
    "too_many_requests": "There have been too many requests for this order. Please contact our team.",
    "quote_invalid": "That quote is no longer valid. Please ask for a new one.",
    "disputed": "This payment is disputed with your bank, so we can't refund it here.",
    "already_refunded": "There is already a refund for that.",
    "exceeds_refundable": "{detail}",
    "refund_to_not_allowed": "We can't refund this to that method. We can use the original payment.",
    "test_order": "This is a test order, so there is nothing to refund.",
    "fees_exceed_price": "The fees for this return would be more than the refund.",
    "not_eligible": "Our refund policy doesn't cover this.",
    "shipping_only": "This reason covers the shipping alone.",
    "unknown_reason": "Our refund policy doesn't cover that reason.",
    "order_status": "That refund isn't available at this stage of the order.",
    "window_expired": "The time limit for this refund has passed.",
    "not_late": "Our records don't show this order as late.",
    "not_overdue": "Our records don't show this order as overdue.",
    "final_sale": "Final sale items can't be refunded.",
    "excluded_category": "This kind of item can't be refunded.",
    "evidence_missing": "We need a little more before we can refund this. {detail}",
    "shipping_not_refundable": "Shipping can't be refunded in this case.",
    "whole_order_required": "This refund is only available for the whole order.",
}
_BY_STATUS: dict[Status, str] = {
    "awaiting_review": "Your request for {amount} is with our team for review.",
    "awaiting_return": "Please send the items back quoting {rma}. We'll refund {amount} once they arrive.",
    "approved": "Your refund of {amount} is approved.",
    "executing": "Your refund of {amount} is approved and being sent.",
    "unknown": "Your refund of {amount} is approved. We're confirming it with our payment provider.",
    "pending": "Your refund of {amount} is being processed by our payment provider.",
    "awaiting_payout": "Your refund of {amount} is approved. Our team will pay it shortly.",
    "succeeded": "Your refund of {amount} has been sent.",
    "partially_paid": "Part of your refund of {amount} has been sent. Our team is looking into the rest.",
    "failed": "We couldn't send your refund of {amount}. Our team is looking into it.",
    "reversed": "Your refund of {amount} came back to us. Our team is looking into it.",
    "rejected": "Our team reviewed this request and couldn't approve it.",
    "expired": "This request has expired. Please ask again if you still need a refund.",
    "cancelled": "This refund was cancelled.",
}


def reasons(findings: Sequence[Finding]) -> list[Finding]:
    """A block is explained by what blocked it. Risks matter only when nothing did."""
    return [finding for finding in findings if finding.kind != "risk"] or list(findings)


def blocked_message(finding: Finding) -> str:
    message = _BLOCKED.get(finding.code, _NEEDS_A_PERSON).format(detail=finding.detail)
    return message + _OFFER if finding.kind == "policy" else message


def refusal(code: str, policy_version: int, order_id: str | None = None, detail: str = "") -> Verdict:
    message = blocked_message(Finding(code=code, kind="hard", detail=detail))
    return Verdict(order_id=order_id, reasons=[code], message=message, policy_version=policy_version)


def describe_sum(amount: int, currency: str, refund_to: str | None) -> str:
    """A customer must never take store credit for money on their card."""
    return show(amount, currency) + (f" as {refund_to.replace('_', ' ')}" if refund_to else "")


def items_of(request: Request) -> list[ItemAnswer]:
    return [ItemAnswer(line_id=item.line_id, quantity=item.quantity) for item in request.items]


def verdict_of(state: OrderState, refund_id: str) -> Verdict:
    refund, currency = state.refunds[refund_id], state.order.currency
    findings = reasons(refund.findings)
    if refund.status == "blocked":
        message = blocked_message(findings[0])
    elif refund.paid_elsewhere:
        message = f"Our team has paid your refund of {show(refund.amount, currency)} another way."
    else:
        amount = describe_sum(refund.amount, currency, refund.request.refund_to)
        message = _BY_STATUS[refund.status].format(amount=amount, rma=refund.rma)
    return Verdict(
        refund_id=refund_id,
        workflow_id=refund.workflow_id,
        order_id=state.order.order_id,
        tier=refund.tier,
        status=refund.status,
        amount=refund.amount,
        currency=currency,
        refundable=state.balance.refundable,
        maximum=refund.maximum,
        reason=refund.request.reason,
        items=items_of(refund.request),
        fees=refund.fees,
        reasons=[finding.code for finding in findings],
        message=message,
        policy_version=refund.policy_version,
        rma=refund.rma,
        paid_elsewhere=refund.paid_elsewhere,
        refund_to=refund.request.refund_to,
        legs=[_leg_verdict(refund, leg) for leg in refund.current_legs],
    )


def _leg_status(refund: Refund, leg: Leg) -> Status:
    if leg.status == "released":
        # A released refund is approved again when another of its legs turns out to have been paid.
        return "cancelled" if refund.stage == "approved" else refund.stage
    return refund.stage if leg.status == "held" else leg.status


def _leg_verdict(refund: Refund, leg: Leg) -> LegVerdict:
    return LegVerdict(
        leg_id=leg.plan.leg_id,
        provider=leg.plan.provider,
        amount=leg.plan.amount,
        status=_leg_status(refund, leg),
        reference=leg.receipt.reference if leg.receipt else None,
        bank_reference=leg.receipt.bank_reference if leg.receipt else None,
        failure=leg.failure,
    )
