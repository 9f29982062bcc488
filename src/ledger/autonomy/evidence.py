"""Each category's next steps, and whether what people decided is enough to take them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from ledger.autonomy import bounds
from ledger.domain.common.money import to_decimal, to_minor
from ledger.domain.decisions.autonomy_levels import ceiling, level_of
from ledger.domain.decisions.checks.classifier import DOUBTS
from ledger.domain.policy.rules import AutonomyRules, Level
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import MIXED, Segment
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import MISHAPS, CategoryDemoted, Mishap, Proof

Step = Literal["restore", "position", "limit"]

# A review speaks for the rules only if nothing but the lack of autonomy sent it to a person.
_LACK_OF_AUTONOMY = {"over_auto_limit", "review_required", "demoted", DOUBTS}
# Position and limit. Each is climbed in order, so only its first undeserved step spends any risk.
_LADDERS = 2
_LATELY = timedelta(days=30)


@dataclass(frozen=True)
class Recommendation:
    """A step that a category could take. It is recommended only when it `is_ready`."""

    segment: Segment
    step: Step
    was: Level
    becomes: Level
    proofs: tuple[Proof, ...]
    too_young: int  # cases that will count once their outcomes have had time to show

    @property
    def is_ready(self) -> bool:
        return self.more_needed == 0

    @property
    def more_needed(self) -> int | None:
        needs = [proof.more_needed for proof in self.proofs]
        return None if None in needs else sum(filter(None, needs))


@dataclass
class _Tally:
    cases: int = 0
    wrong: int = 0
    unjudged: int = 0
    too_young: int = 0
    judged_lately: int = 0
    wrong_lately: int = 0
    later: Counter[Mishap] = field(default_factory=Counter)
    later_lately: Counter[Mishap] = field(default_factory=Counter)


@dataclass
class _Dossier:
    """`within` are reviews up to the present limit, and `above` those from there to the next."""

    level: Level
    limit: int
    next_limit: int
    demotions: list[datetime]
    audits: _Tally = field(default_factory=_Tally)
    within: _Tally = field(default_factory=_Tally)
    above: _Tally = field(default_factory=_Tally)

    def tally_for(self, case: DecisionOutcome) -> _Tally | None:
        if not case.chance or (self.demotions and case.proposed_at < self.demotions[-1]):
            return None
        if case.tier == "auto":
            return self.audits if case.effect != "cleared" else None
        if not _LACK_OF_AUTONOMY.issuperset(case.checks.split()):
            return None
        if case.cumulative <= self.limit:
            return self.within
        return self.above if case.cumulative <= self.next_limit else None


def recommend(
    admin: Administration, cases: Iterable[DecisionOutcome], now: datetime, known: Collection[Segment] = ()
) -> list[Recommendation]:
    """`known` adds categories in which nobody has been asked anything yet."""
    mature_by = now - timedelta(days=admin.policy.autonomy.mature_days)
    lately = now - _LATELY
    opened = {segment: _dossier(admin, segment) for segment in known}
    for case in cases:
        if case.tier == "block":
            continue
        if (segment := case.segment) not in opened:
            opened[segment] = _dossier(admin, segment)
        if (dossier := opened[segment]) and (tally := dossier.tally_for(case)):
            _count(tally, case, mature_by, lately)
    dossiers = {segment: dossier for segment, dossier in sorted(opened.items()) if dossier}
    return [
        recommendation
        for segment, dossier in dossiers.items()
        for recommendation in _steps(admin, segment, dossier, len(dossiers))
    ]


def _dossier(admin: Administration, segment: Segment) -> _Dossier | None:
    policy, level = admin.policy, level_of(admin.policy, segment)
    if level is None or level.position == "assisted":
        return None
    limit = to_minor(level.auto, segment.currency)
    next_limit = min(int(limit * policy.autonomy.step), ceiling(policy, segment.currency))
    return _Dossier(level, limit, next_limit, admin.autonomy.times_of(CategoryDemoted, segment))


def _count(tally: _Tally, case: DecisionOutcome, mature_by: datetime, lately: datetime) -> None:
    if case.went_wrong and case.agreed is not False:
        mishap = next(kind for kind in MISHAPS if getattr(case, kind))
        tally.later[mishap] += 1
        tally.later_lately[mishap] += case.proposed_at > lately
    if case.proposed_at > lately and (case.agreed or case.went_wrong):
        tally.judged_lately += 1
        tally.wrong_lately += case.went_wrong
    # Only good news has to wait. Otherwise a month of rejections would not hold up a promotion.
    if case.proposed_at > mature_by and not case.went_wrong:
        tally.too_young += 1
        return
    # An unjudged case counts as wrong. Otherwise judging only the easy ones would earn a promotion.
    unjudged = case.agreed is None and not case.went_wrong
    tally.cases += 1
    tally.unjudged += unjudged
    tally.wrong += unjudged or case.went_wrong


def _steps(
    admin: Administration, segment: Segment, dossier: _Dossier, categories: int
) -> Iterator[Recommendation]:
    rules, level, demotions = admin.policy.autonomy, dossier.level, len(dossier.demotions)
    # Evidence starts afresh after a demotion. The attempts get 1/2, 1/6, 1/12… of the risk, which sum to 1.
    risk = float(1 - rules.confidence) / (categories * _LADDERS * (demotions + 1) * (demotions + 2))

    def step(name: Step, changes: dict[str, object], *tallies: _Tally) -> Recommendation:
        proofs = tuple(_proof(t, t is dossier.audits, rules, risk) for t in tallies)
        becomes = level.model_copy(update=changes)
        young = (t.too_young for t, proof in zip(tallies, proofs, strict=True) if proof.set_aside is None)
        return Recommendation(segment, name, level, becomes, proofs, sum(young))

    if segment in admin.autonomy.demoted:
        yield step("restore", {}, dossier.within)
    elif segment.product == MIXED:
        return  # It goes as far as the least trusted of its products.
    elif level.position == "hitl":
        yield step("position", {"position": "hotl"}, dossier.within)
    else:
        if level.position == "hotl":
            yield step("position", {"position": "autonomous"}, dossier.audits)
        if dossier.next_limit > dossier.limit:
            higher = to_decimal(dossier.next_limit, segment.currency)
            yield step("limit", {"auto": higher}, dossier.audits, dossier.above)


def _proof(tally: _Tally, is_audit: bool, rules: AutonomyRules, risk: float) -> Proof:
    accuracy, set_aside = float(rules.accuracy), None
    # A long good record would outweigh a bad month, and no alarm watches reviews. So that month stands alone.
    cases, wrong, tolerated = tally.judged_lately, tally.wrong_lately, 1 - accuracy
    if wrong > cases * tolerated and bounds.chance_of_at_least(wrong, cases, tolerated) <= rules.alarm_level:
        set_aside = tally.cases + tally.too_young - cases
        tally = _Tally(cases, wrong, later=+tally.later_lately)
    return Proof(
        source="audits" if is_audit else "reviews",
        cases=tally.cases,
        wrong=tally.wrong,
        unjudged=tally.unjudged,
        target=accuracy,
        risk=risk,
        lower_bound=bounds.anytime_lower_bound(tally.wrong, tally.cases, risk),
        more_needed=bounds.more_needed(tally.wrong, tally.cases, accuracy, risk),
        later=dict(tally.later),
        set_aside=set_aside,
    )
