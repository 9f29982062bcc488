"""The agent's own assessment. It is never evidence for a refund; a difference is a reason to look."""

from collections.abc import Sequence

from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.order_stream.refund import Finding, Tier

_AGREEING = {"auto": ("approve",), "review": ("approve", "escalate"), "block": ("deny", "escalate")}


def disagreement(given: CheckInput, tier: Tier, findings: Sequence[Finding]) -> str | None:
    assessment = given.request.assessment
    if assessment is None:
        return None
    if assessment.decision not in _AGREEING[tier]:
        return f"The agent says {assessment.decision}; the code says {tier}."
    if assessment.reason_code not in (None, given.request.reason, *(finding.code for finding in findings)):
        return f"The agent's reason is {assessment.reason_code!r}, not {given.request.reason!r}."
    # Whole days elapsed and the difference of the two UTC dates are both honest counts.
    calendar_days = (given.now.date() - given.order.placed_at.date()).days
    if assessment.days_since_purchase not in (None, given.facts.days_since_purchase, calendar_days):
        return (
            f"The agent counts {assessment.days_since_purchase} days, not {given.facts.days_since_purchase}."
        )
    return None
