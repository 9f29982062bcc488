"""Sending a category back to review, and bringing it back on an admin's word."""

from datetime import datetime

from ledger.autonomy import records, suspension
from ledger.autonomy.alarms import raise_alarms
from ledger.domain.common.errors import Refused
from ledger.domain.order_stream.events import Event
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration, require_admin
from ledger.domain.streams.autonomy import CategoryDemoted, CategoryReinstated
from ledger.services import Ledger
from ledger.store.queries import decision_outcomes


def watch(ledger: Ledger) -> list[CategoryDemoted]:
    """Demotes each category that sets off an alarm, and returns those demotions."""
    follow_audits(ledger)
    with ledger.store.snapshot() as transaction:
        seen = transaction.context
        alarms = raise_alarms(seen.admin, records.recent_weeks(transaction), seen.now)
    demotions: list[CategoryDemoted] = []

    def rule(admin: Administration, now: datetime) -> list[CategoryDemoted]:
        # Another run may have demoted it meanwhile, and an admin may even have reinstated it.
        changes = admin.autonomy.changes[len(seen.admin.autonomy.changes) :]
        settled = {change.segment for change in changes if isinstance(change, CategoryDemoted)}
        demotions[:] = [
            alarm.model_copy(update={"at": now}) for alarm in alarms if alarm.segment not in settled
        ]
        return demotions

    if alarms:
        ledger.admin.change(rule)
    return demotions


def follow_audits(ledger: Ledger) -> None:
    """Suspends all autonomy while audits are overdue, and resumes it once they are judged."""
    with ledger.store.read() as transaction:
        seen, waiting = (
            transaction.context,
            decision_outcomes.awaiting_audit(transaction.connection, None, None),
        )
    if suspension.follow_backlog(seen.admin, waiting, seen.now):
        ledger.admin.change(lambda admin, now: suspension.follow_backlog(admin, waiting, now))


def demote(ledger: Ledger, segment: Segment, by: str) -> None:
    def rule(admin: Administration, now: datetime) -> list[Event]:
        require_admin(admin, by)
        demoted = CategoryDemoted(at=now, segment=segment, cause="staff", detail=f"{by} demoted it.", by=by)
        return [] if segment in admin.autonomy.demoted else [demoted]

    ledger.admin.change(rule)


def reinstate(ledger: Ledger, segment: Segment, by: str) -> None:
    """For a false alarm, such as a sale. It is recorded as having no evidence behind it."""

    def rule(admin: Administration, now: datetime) -> list[Event]:
        require_admin(admin, by)
        if segment not in admin.autonomy.demoted:
            raise Refused("not_demoted", f"{segment} is not demoted.")
        return [CategoryReinstated(at=now, segment=segment, proofs=(), by=by)]

    ledger.admin.change(rule)
