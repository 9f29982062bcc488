"""Autonomy rests on audits, so it stops for the whole shop while too many of them are overdue."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from ledger.domain.order_stream.events import Event
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import AutonomyResumed, AutonomySuspended

# An older backlog only weighs on the proof. It counts back from the suspension, so waiting ends none.
COUNTED = timedelta(weeks=8)


def follow_backlog(admin: Administration, waiting: Iterable[DecisionOutcome], now: datetime) -> list[Event]:
    rules, suspended = admin.policy.audit, admin.autonomy.suspended
    due_by = now - timedelta(days=rules.due_days)
    since = (suspended.at if suspended else now) - timedelta(days=rules.due_days) - COUNTED
    overdue = sum(since < case.proposed_at <= due_by for case in waiting)
    if (overdue > rules.max_overdue) == (suspended is not None):
        return []
    if suspended:
        return [AutonomyResumed(at=now)]
    waiting_long = "1 audit has" if overdue == 1 else f"{overdue:,} audits have"
    detail = f"{waiting_long} waited for more than {rules.due_days} days."
    return [AutonomySuspended(at=now, detail=detail)]
