"""What follows a person's decision, and the row of evidence that the two make."""

from datetime import datetime

from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.profiles import profile_of
from ledger.domain.past.stream import SHADOW, DecisionFollowed, OutcomeKind, Past, PastDecision
from ledger.domain.projections.decision_outcomes import DecisionOutcome


def follow(
    past: Past,
    decision_id: str,
    kind: OutcomeKind,
    happened_at: datetime | None,
    now: datetime,
    batch: str | None = None,
) -> list[Event]:
    """Each kind counts once, so only a first date or an earlier one is news."""
    known = [each.happened_at for each in past.outcomes_of(decision_id) if each.kind == kind]
    if known and (happened_at is None or any(at and at <= happened_at for at in known)):
        return []
    return [
        DecisionFollowed(at=now, decision_id=decision_id, kind=kind, happened_at=happened_at, batch=batch)
    ]


def decision_before(past: Past, moment: datetime) -> str | None:
    """The one that news of this time follows: the latest that a person approved, or else the latest."""
    ranked = [
        (bool(each.person and each.person.choice == "approved"), each.rehearsed.asked_at, key)
        for key, each in past.decisions.items()
        if each.rehearsed.asked_at <= moment
    ]
    return max(ranked)[-1] if ranked else None


def as_evidence(past: Past, decision: PastDecision) -> DecisionOutcome:
    """A person saw every one, so it is a review whatever the rules would have done."""
    asked, person = decision.rehearsed, decision.person
    answer, outcomes = asked.answer, past.outcomes_of(asked.decision_id)
    kinds = {each.kind for each in outcomes}
    charged_back = [each.happened_at for each in outcomes if each.kind == "chargeback" and each.happened_at]
    return DecisionOutcome(
        asked.decision_id,
        asked.order.order_id,
        asked.order.customer_id,
        asked.asked_at,
        "block" if answer.blocks else "review",
        " ".join(answer.blocks + answer.risks),
        None,
        1.0,
        person.would_pay(answer.amount) if person else None,
        "chargeback" in kinds,
        "complaint" in kinds,
        "reversal" in kinds,
        *profile_of(asked.order, asked.request, answer.amount, asked.facts),
        chargeback_days=(min(charged_back) - asked.asked_at).days if charged_back else None,
        source="shadow" if asked.batch == SHADOW else "imported",
    )
