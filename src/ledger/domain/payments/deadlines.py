"""What time does to an open refund, and what comes next. Time never approves, and never frees a send."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.draft import Draft
from ledger.domain.order_stream.refund import Leg, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.payments.sending import SEND_WINDOW, claim
from ledger.domain.policy.rules import hours
from ledger.domain.streams.administration import Context

PENDING_PATIENCE = timedelta(days=3)
# How long before the policy's date for paying a refund someone is told.
DUE_SOON = timedelta(days=3)
MAX_REMINDER_PERIODS = 100
# A workflow looks again after this long even if nothing woke it, in case a wake-up was lost.
LONGEST_WAIT = timedelta(hours=6)


class Plan(NamedTuple):
    """`pay` says whether the provider is involved. `wait` is how long until the next look."""

    pay: bool
    wait: timedelta


def advance(state: OrderState, refund_id: str, context: Context) -> list[e.Event]:
    refund, now = state.refunds[refund_id], context.now
    if _is_due(_expiry(refund, context), now):
        waiting_for: Literal["review", "goods"] = "review" if refund.stage == "awaiting_review" else "goods"
        return [e.RefundExpired(at=now, refund_id=refund_id, waiting_for=waiting_for)]
    if refund.terms and refund.terms.pay_by and _is_due(_due_soon(refund), now):
        return [e.PaymentDueSoon(at=now, refund_id=refund_id, pay_by=refund.terms.pay_by)]
    if _is_due(_next_reminder(refund, context), now):
        return [e.ReviewReminded(at=now, refund_id=refund_id)]
    draft = Draft(state)
    # The provider's legs go first, because reading their payments may reveal a dispute.
    if not any(leg.status == "held" and not leg.is_manual for leg in refund.legs):
        for leg in refund.legs:
            if leg.is_manual:
                draft.add(claim(draft.state, refund_id, leg.plan.leg_id, context))
    refund = draft.state.refunds[refund_id]
    overdue = [leg for leg in refund.legs if _is_due(_escalation(refund, leg), now)]
    draft.add(e.PayoutEscalated(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id) for leg in overdue)
    return draft.events


def plan(state: OrderState, refund_id: str, context: Context, first_retry: timedelta) -> Plan:
    refund = state.refunds[refund_id]
    if advance(state, refund_id, context):
        return Plan(pay=False, wait=timedelta(0))
    deadlines = [_expiry(refund, context), _next_reminder(refund, context), _due_soon(refund)]
    deadlines += [_escalation(refund, leg) for leg in refund.legs]
    waits = [LONGEST_WAIT, *(deadline - context.now for deadline in deadlines if deadline)]
    legs = legs_to_attempt(refund, context)
    unrequested = refund.stage == "approved" and any(leg.status == "held" for leg in refund.legs)
    if legs or unrequested:
        # Waiting for half the time already spent is an exponential back-off that needs no counter.
        waits.append(max(first_retry, (context.now - refund.stage_since) / 2))
    return Plan(pay=bool(legs), wait=min(waits))


def legs_to_attempt(refund: Refund, context: Context) -> list[Leg]:
    """Open legs that a provider pays. A pause stops first sends; what may be on its way is still read."""
    return [
        leg
        for leg in refund.legs
        if refund.stage == "approved"
        and leg.is_open
        and not leg.is_manual
        and not (context.admin.paused and leg.status == "held")
    ]


def _is_due(deadline: datetime | None, now: datetime) -> bool:
    return deadline is not None and deadline <= now


def _expiry(refund: Refund, context: Context) -> datetime | None:
    if refund.stage == "awaiting_return":
        return refund.rma_expires_at
    period = context.policy_at(refund.policy_version).review.expire_hours
    # A recalled refund whose goods came back, or that a person was asked to pay, waits for a person.
    begun = refund.received is not None or any(leg.requested for leg in refund.legs)
    if refund.stage == "awaiting_review" and period is not None and not begun:
        return refund.stage_since + hours(period)
    return None


def _due_soon(refund: Refund) -> datetime | None:
    """Never before half of the time has gone, or a short period would start with a warning."""
    pay_by = refund.terms.pay_by if refund.terms else None
    if pay_by is None or refund.is_due_soon or not (refund.is_open or refund.owed_legs):
        return None
    return pay_by - min(DUE_SOON, (pay_by - refund.proposed_at) / 2)


def _next_reminder(refund: Refund, context: Context) -> datetime | None:
    if refund.stage != "awaiting_review":
        return None
    period = hours(context.policy_at(refund.policy_version).review.remind_hours)
    last = refund.reminded_at or refund.stage_since
    return last + period if last - refund.stage_since < period * MAX_REMINDER_PERIODS else None


def _escalation(refund: Refund, leg: Leg) -> datetime | None:
    """When an open leg that nobody is looking at goes to a person."""
    if refund.stage != "approved" or leg.escalated or not leg.is_open or leg.status == "awaiting_payout":
        return None
    if leg.status == "pending":
        return refund.stage_since + PENDING_PATIENCE
    if leg.halted or (leg.is_manual and leg.status == "unknown"):
        return refund.stage_since
    return leg.send_before or refund.stage_since + SEND_WINDOW
