"""What each category has earned or lost, and an admin's word on it."""

from collections import defaultdict
from typing import Any, NamedTuple

from fastapi import APIRouter, Response
from pydantic import Json

from ledger.autonomy import demotion, promotion
from ledger.autonomy.evidence import Recommendation, Step
from ledger.domain.common.errors import Refused
from ledger.domain.common.values import Value, parse
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import Level
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration, require_admin
from ledger.domain.streams.autonomy import CategoryDemoted
from ledger.services import Ledger
from ledger.store.queries import decision_outcomes
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter(prefix="/autonomy")


class Category(NamedTuple):
    segment: Segment
    level: Level | None
    demotion: CategoryDemoted | None
    steps: list[Recommendation]


class _Choice(Value):
    """The segment is JSON, because a form would trim the shop's text and change its line breaks."""

    segment: Json[Segment]
    step: Step | None
    seen: str


def autonomy_facts(ledger: Ledger) -> dict[str, Any]:
    with ledger.store.read() as transaction:
        admin, known = transaction.context.admin, decision_outcomes.segments(transaction.connection)
    steps = defaultdict(list)
    for recommendation in promotion.assess(ledger):
        steps[recommendation.segment].append(recommendation)
    categories = [
        Category(
            segment, level_of(admin.policy, segment), admin.autonomy.demoted.get(segment), steps[segment]
        )
        for segment in sorted({*known, *admin.autonomy.demoted})
    ]
    categories.sort(key=lambda each: (not each.demotion, not any(step.is_ready for step in each.steps)))
    return {
        "categories": categories,
        "autonomy": admin.autonomy,
        "rules": admin.policy.autonomy,
        "seen": _edition(admin),
    }


@router.post("/accept")
def accept(visit: Visiting) -> Response:
    choice = _choice(visit)
    try:
        _require_unchanged(visit, choice)
        taken = promotion.accept(visit.ledger, choice.segment, choice.step, visit.person.name)
    except Refused as refusal:
        return visit.go("/dashboard", "bad", f"Not accepted. {refusal}")
    done = "reinstated" if taken.step == "restore" else "promoted"
    return visit.go("/dashboard", "good", f"{choice.segment} is {done}.")


@router.post("/reinstate")
def reinstate(visit: Visiting) -> Response:
    choice = _choice(visit)
    try:
        _require_unchanged(visit, choice)
        demotion.reinstate(visit.ledger, choice.segment, visit.person.name)
    except Refused as refusal:
        return visit.go("/dashboard", "bad", f"Not accepted. {refusal}")
    return visit.go("/dashboard", "good", f"{choice.segment} is reinstated.")


def _choice(visit: Visit) -> _Choice:
    require_admin(visit.ledger.admin.state(), visit.person.name)
    return parse(_Choice, {name: visit.form.get(name) for name in _Choice.model_fields})


def _require_unchanged(visit: Visit, choice: _Choice) -> None:
    """Or a form sent twice could take two steps, and an old one undo a demotion that it never showed."""
    if choice.seen != _edition(visit.ledger.admin.state()):
        raise Refused("evidence_changed", "The policy or a category has changed since that page. Look again.")


def _edition(admin: Administration) -> str:
    return f"{admin.policy_version}.{len(admin.autonomy.changes)}"
