"""An approval rests on the order as it then was. If that has changed, the money waits for a person."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from ledger.domain.decisions.check_input import CheckInput, History
from ledger.domain.decisions.checks import eligibility, hard, risk
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Finding, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.payments import doubts
from ledger.domain.streams.administration import Context
from ledger.domain.streams.customer import Customer

# Whoever approved a cancellation did not mean it for goods that have since left.
_FOR_ANY_APPROVAL = (eligibility.order_status, risk.goods_have_left, hard.test_order)
# The other checks look at the request, the customer or the day, or at refunds, which `new_refunds` covers.
_FOR_AN_AUTOMATIC_ONE = (
    *_FOR_ANY_APPROVAL,
    eligibility.window_expired,
    eligibility.not_late,
    eligibility.not_overdue,
    eligibility.final_sale,
    eligibility.excluded_category,
    eligibility.not_eligible,
    eligibility.fraud_flag,
    risk.demoted,
    risk.irreversible,
    risk.fact_missing,
    risk.order_changed,
    risk.fraud_warning,
)


def new_refunds(state: OrderState, refund: Refund) -> list[Finding]:
    """Any refund that the approval did not know of may be this one, paid by someone else."""
    if len(refund.legs) > len(refund.current_legs):
        records = doubts.unanswered_for_a_retry(state, refund)
    else:
        records = doubts.unanswered(state, refund, refund.approved_knowing) if state.external.revision else []
    if not records:
        return []
    detail = f"New since the approval: {doubts.describe(records, state.order.currency)}."
    return [Finding(code="refunded_since_approval", kind="risk", detail=detail)]


def checks_now_failing(state: OrderState, refund: Refund, context: Context) -> list[Finding]:
    """As of the proposal and under its policy, so that waiting for a turn to be paid fails nothing."""
    then, policy = replace(context, now=refund.proposed_at), context.policy_at(refund.policy_version)
    others, applied = state.without(refund.refund_id), refund.terms.rules if refund.terms else ()
    given = CheckInput.gather(others, Customer(), refund.request, History(), then, applied, policy)
    # Whoever retried a leg that one of these had stopped has weighed it.
    weighed = {leg.failure for leg in refund.legs}
    shown = weighed | {finding.code for finding in refund.findings}
    failing = {
        check.__name__: detail
        for check in (_FOR_AN_AUTOMATIC_ONE if refund.tier == "auto" else _FOR_ANY_APPROVAL)
        if check.__name__ not in shown and (detail := check(given))
    }
    if _must_now_come_back(state, refund) and "goods_have_left" not in weighed:
        failing["goods_have_left"] = "The goods were sent after the approval, so they must come back first."
    was = refund.approved_order or state.order
    if was.parts != state.order.parts and "order_changed" not in weighed:
        totals = f"Its total was {given.show(was.total)}, and is {given.show(state.order.total)}."
        failing["order_changed"] = f"The order was edited or exchanged after the approval. {totals}"
    return [Finding(code=code, kind="risk", detail=detail) for code, detail in failing.items()]


def _must_now_come_back(state: OrderState, refund: Refund) -> bool:
    terms = state.terms_now(refund)
    return bool(terms and terms.to_return and refund.received is None)


def hold_for_a_person(refund: Refund, findings: Sequence[Finding], now: datetime) -> list[e.Event]:
    """Back to review if nothing was sent. Otherwise a claimed leg is halted, and an unsent one is owed."""
    refund_id, code = refund.refund_id, findings[0].code
    unpaid = [leg for leg in refund.legs if leg.is_open and leg.receipt is None]
    if unpaid and len(unpaid) == len(refund.legs) and not any(leg.claims for leg in unpaid):
        return [e.RefundRecalled(at=now, refund_id=refund_id, finding=finding) for finding in findings]
    events: list[e.Event] = []
    for leg in unpaid:
        if leg.claims and not leg.halted:
            events.append(e.PayoutHalted(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code=code))
        elif leg.status == "held":
            events.append(e.RefundFailed(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code=code))
    return events
