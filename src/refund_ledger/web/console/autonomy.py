"""What each category has earned or lost, and an admin's word on it."""

import hashlib
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Response
from pydantic import Json

from ledger.autonomy import changes, demotion, promotion
from ledger.autonomy.evidence import Recommendation, Step
from ledger.autonomy.metrics import measuring, words
from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.common.values import Value, parse
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import Level
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration, require_admin
from ledger.domain.streams.autonomy import CategoryDemoted
from ledger.services import Ledger
from ledger.store.queries import decision_outcomes
from refund_ledger.autonomy import describing, holdups, shop_words
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter(prefix="/autonomy")


class Category(NamedTuple):
    segment: Segment
    level: Level | None
    demotion: CategoryDemoted | None
    steps: list[Recommendation]

    @property
    def is_ready(self) -> bool:
        return any(step.is_ready for step in self.steps)


class _Choice(Value):
    """The segment is JSON, because a form would trim the shop's text and change its line breaks."""

    segment: Json[Segment]
    step: Step | None
    seen: str


def autonomy_facts(ledger: Ledger) -> dict[str, Any]:
    with ledger.store.read() as transaction:
        admin, known = transaction.context.admin, decision_outcomes.segments(transaction.connection)
    assessment, steps = promotion.assess(ledger), defaultdict(list)
    for recommendation in assessment.steps:
        steps[recommendation.segment].append(recommendation)
    categories = [
        Category(
            segment, level_of(admin.policy, segment), admin.autonomy.demoted.get(segment), steps[segment]
        )
        for segment in sorted({*known, *admin.autonomy.demoted})
    ]
    return {
        "categories": categories,
        "autonomy": admin.autonomy,
        "proved": shop_words.what_is_proved(assessment.shop),
        "facts": shop_words.shop_facts(assessment.shop, admin),
        "budgets": list(map(shop_words.describe_budget, measuring.over_budget(ledger.store))),
        "watched": shop_words.watched(admin),
        "ready": assessment.ready,
        "offer": _fingerprint(assessment.ready),
        "holdups": holdups.holdups(assessment),
        "seen": _edition(admin),
        "changes": changes.whole_history(ledger.store)[::-1],
        "words": words,
        "describe_holdup": partial(holdups.describe_holdup, shop=assessment.shop),
        "describe_category": describing.describe_category,
        "describe_change": describing.describe_change,
        "describe_level": describing.describe_level,
        "describe_proof": describing.describe_proof,
    }


@router.post("/accept")
def accept(visit: Visiting) -> Response:
    choice = _choice(visit)
    name, currency = describing.describe_category(choice.segment), choice.segment.currency
    steps = (each for each in promotion.assess(visit.ledger).steps if each.segment == choice.segment)
    step = next((each for each in steps if each.is_ready and choice.step in (None, each.step)), None)
    if step is None:
        raise Refused("not_earned", f"The evidence does not support that step for {name}. Reload the page.")
    level = describing.describe_level(step.becomes, currency)
    visit.confirm(f"Accept this step for {name}? From now on it will be: {level}.", "Accept the step")
    taken = promotion.accept(visit.ledger, choice.segment, step.step, visit.person.name)
    return _done(visit, choice.segment, "reinstated" if taken.step == "restore" else "promoted")


@router.post("/accept-all")
def accept_all(visit: Visiting) -> Response:
    admin = visit.ledger.admin.state()
    require_admin(admin, visit.person.name)
    ready = promotion.assess(visit.ledger).ready
    # A step that became ready since the page was loaded is one that the admin has not seen.
    if not ready or (visit.form.get("seen"), visit.form.get("offer")) != (
        _edition(admin),
        _fingerprint(ready),
    ):
        raise Refused("evidence_changed", "The steps that are ready have changed since that page. Reload it.")
    names = describing.some_of([describing.describe_category(step.segment) for step in ready])
    question = f"Accept {words.counted(len(ready), 'step')}? People will check fewer refunds in: {names}."
    visit.confirm(question, "Accept them all")
    taken = promotion.accept_all(visit.ledger, visit.person.name)
    return visit.go("/dashboard/autonomy", "good", f"You accepted {words.counted(len(taken), 'step')}.")


@router.post("/reinstate")
def reinstate(visit: Visiting) -> Response:
    segment = _choice(visit).segment
    name = describing.describe_category(segment)
    if segment not in visit.ledger.admin.state().autonomy.demoted:
        raise Refused("not_demoted", f"{name} is not demoted.")
    question = f"Reinstate {name} without evidence? From now on it will be: {_level_now(visit, segment)}."
    visit.confirm(question, "Reinstate it")
    demotion.reinstate(visit.ledger, segment, visit.person.name)
    return _done(visit, segment, "reinstated")


def _choice(visit: Visit) -> _Choice:
    admin = visit.ledger.admin.state()
    require_admin(admin, visit.person.name)
    try:
        choice = parse(_Choice, {name: visit.form.get(name) for name in _Choice.model_fields})
    except BadInput:
        raise BadInput("That form names no category or step. Reload the page.") from None
    # Or a form sent twice could take two steps, and an old one undo a demotion that it never showed.
    if choice.seen != _edition(admin):
        raise Refused("evidence_changed", "The policy or a category has changed since that page. Reload it.")
    return choice


def _done(visit: Visit, segment: Segment, what: str) -> Response:
    said = f"{describing.describe_category(segment)} is {what}: {_level_now(visit, segment)}."
    return visit.go("/dashboard/autonomy", "good", said)


def _level_now(visit: Visit, segment: Segment) -> str:
    return describing.describe_level(level_of(visit.ledger.admin.state().policy, segment), segment.currency)


def _edition(admin: Administration) -> str:
    return f"{admin.policy_version}.{len(admin.autonomy.changes)}"


def _fingerprint(steps: list[Recommendation]) -> str:
    return hashlib.sha256(repr([(step.segment, step.step) for step in steps]).encode()).hexdigest()
