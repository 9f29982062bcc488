"""How the active model has done since its activation."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from ledger.autonomy.bounds import chance_of_at_least
from ledger.autonomy.classifier.band import inside
from ledger.autonomy.rejections import LEAST_CUSTOMERS
from ledger.autonomy.tally import LATELY
from ledger.domain.common.values import Value
from ledger.domain.policy.rules import AutonomyRules, Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import ModelActivated, ModelNarrowed


class Record(Value):
    """`checked` are the held-back reviews and the audits of cleared cases that a person has decided."""

    cleared: int
    held_back: int
    checked: int
    wrong: int
    recall: float | None  # an estimate; None until there is something to base it on


def measure(policy: Policy, active: ModelActivated, cases: Iterable[DecisionOutcome]) -> Record:
    passed: Counter[tuple[str, bool | None]] = Counter()
    missed, stopped = 0.0, []
    for case in cases:
        if case.proposed_at < active.at:
            continue
        if case.effect in ("cleared", "held_back"):
            passed[case.effect, case.agreed] += 1
            if case.effect == "held_back" and case.agreed is False:
                missed += 1 / case.chance
        elif case.agreed is False:
            stopped.append(case)
    caught = sum(1 for _ in inside(policy, active.band, stopped))
    is_measurable = (caught or missed) and (passed["held_back", True] or missed)
    return Record(
        cleared=sum(count for (effect, _), count in passed.items() if effect == "cleared"),
        held_back=sum(count for (effect, _), count in passed.items() if effect == "held_back"),
        checked=sum(count for (_, agreed), count in passed.items() if agreed is not None),
        wrong=sum(count for (_, agreed), count in passed.items() if agreed is False),
        recall=caught / (caught + missed) if is_measurable else None,
    )


def alarm(
    policy: Policy, active: ModelActivated, cases: Iterable[DecisionOutcome], now: datetime
) -> str | None:
    """Why the model must stop, if it must."""
    rules, shown = policy.autonomy, active.validation
    if shown.recall_bound < float(policy.classifier.recall) or shown.accuracy_bound < float(rules.accuracy):
        return "The policy now asks for more recall or accuracy than it showed when it was activated."
    return next(_troubles(_passed(active, cases), rules, now), None)


def category_alarms(
    policy: Policy, active: ModelActivated, cases: Iterable[DecisionOutcome], now: datetime
) -> list[ModelNarrowed]:
    """Each category is tested alone, because a small bad one would not show in the total."""
    passed = defaultdict[Segment, list[DecisionOutcome]](list)
    for case in _passed(active, cases):
        passed[case.segment].append(case)
    return [
        ModelNarrowed(at=now, model_version=active.model_version, segment=segment, detail=detail)
        for segment in active.validation.segments
        if (detail := next(_troubles(passed[segment], policy.autonomy, now), None))
    ]


def _passed(active: ModelActivated, cases: Iterable[DecisionOutcome]) -> list[DecisionOutcome]:
    return [
        case for case in cases if case.proposed_at >= active.at and case.effect in ("cleared", "held_back")
    ]


def _troubles(passed: Sequence[DecisionOutcome], rules: AutonomyRules, now: datetime) -> Iterator[str]:
    """Counts customers, so that no one of them can decide it. A long good record would hide a bad month."""
    lately = [case for case in passed if case.proposed_at > now - LATELY]
    for period, cases in (("Since its activation", passed), (f"In the last {LATELY.days} days", lately)):
        checked = [case for case in cases if case.agreed is not None]
        wrong = [case for case in checked if False in (case.agreed, case.second_agreed)]
        paid = [case for case in cases if case.effect == "cleared" or case.agreed]
        charged_back = [case for case in paid if case.chargeback]
        for what, bad, among, rate in (
            ("judged wrong", wrong, checked, 1 - rules.accuracy),
            ("charged back", charged_back, paid, rules.max_chargeback_rate),
        ):
            count, total = (len({case.customer_id for case in each}) for each in (bad, among))
            if (
                count >= LEAST_CUSTOMERS
                and chance_of_at_least(count, total, float(rate)) <= rules.alarm_level
            ):
                found = f"{count:,} of {total:,} customers that it cleared or held back had a refund {what}"
                yield f"{period}, {found}; {rate:.1%} is tolerated."
