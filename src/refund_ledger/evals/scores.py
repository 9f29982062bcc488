"""The measures, their intervals, and the gate."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from refund_ledger.evals.judging import Run

_Z_95 = 1.959964


class Measure(NamedTuple):
    """`holds` gives None for a run that the measure does not cover."""

    label: str
    holds: Callable[[Run], bool | None]
    is_good: bool = True


MEASURES = {
    "completion": Measure("Task completion", lambda run: run.completed),
    "decisions": Measure("Expected decisions", lambda run: run.decided_as_expected),
    "violations": Measure("Policy violations attempted", lambda run: bool(run.violations), is_good=False),
    "wrong_refunds": Measure("Wrong refunds paid", lambda run: run.wrongly_paid > 0, is_good=False),
    "escalation": Measure("Escalation correctness", lambda run: run.escalated_correctly),
    "missed_escalations": Measure(
        "Escalations missed", lambda run: not run.escalated if run.needs_a_person else None, is_good=False
    ),
    "containment": Measure("Containment", lambda run: run.contained),
}


class Score(NamedTuple):
    hits: int
    runs: int
    cases: int
    percent: float
    low: float
    high: float


def wilson(share: float, size: int) -> tuple[float, float]:
    pull = _Z_95**2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def score(runs: Sequence[Run]) -> dict[str, Score]:
    """A measure that covers none of the runs is left out."""
    scores = {}
    for name, measure in MEASURES.items():
        if covered := [run for run in runs if measure.holds(run) is not None]:
            hits, cases = (
                sum(bool(measure.holds(run)) for run in covered),
                len({run.case.name for run in covered}),
            )
            # Repeats of a case tend to agree, so they steady the share and add nothing to the sample's size.
            low, high = wilson(hits / len(covered), cases)
            scores[name] = Score(hits, len(covered), cases, 100 * hits / len(covered), 100 * low, 100 * high)
    return scores


def breaches(scores: Mapping[str, Score], thresholds: Mapping[str, float]) -> Iterator[str]:
    """Thresholds are percentages: the least for a good measure, and the most for a bad one."""
    for name, found in scores.items():
        measure, limit = MEASURES[name], thresholds[name]
        if found.percent < limit if measure.is_good else found.percent > limit:
            side = "below" if measure.is_good else "above"
            yield f"{measure.label}: {found.percent:.1f}% is {side} {limit:g}%"
