"""How the active model has done since its activation."""

from collections import Counter
from collections.abc import Iterable

from ledger.autonomy.bounds import chance_of_at_least
from ledger.autonomy.classifier.band import inside
from ledger.domain.common.values import Value
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.autonomy import ModelActivated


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
        elif case.agreed is False and case.segment in active.validation.segments:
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


def alarm(policy: Policy, active: ModelActivated, record: Record) -> str | None:
    """Why the model must stop, if it must."""
    rules, shown = policy.autonomy, active.validation
    if shown.recall_bound < float(policy.classifier.recall) or shown.accuracy_bound < float(rules.accuracy):
        return "The policy now asks for more recall or accuracy than it showed when it was activated."
    if chance_of_at_least(record.wrong, record.checked, float(1 - rules.accuracy)) > rules.alarm_level:
        return None
    return (
        f"People disagreed with {record.wrong:,} of {record.checked:,} cases that it cleared or would have."
        f" The target for accuracy is {rules.accuracy:.2%}."
    )
