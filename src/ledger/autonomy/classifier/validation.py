"""The gate: a threshold set on cases that the model never saw, and whether it is safe to clear below it."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from ledger.autonomy.bounds import MAX_CASES_NEEDED, chance_of_at_least, lower_bound
from ledger.autonomy.classifier.band import Band, sample
from ledger.domain.common.values import Value
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.autonomy import ModelTrained, Validation


class Trial(Value):
    """The gate is open when there is no `refusal`. `more_needed` is of the cases that the refusal names."""

    model_version: int
    band: dict[str, int]
    validation: Validation
    unjudged: int
    refusal: str | None = None
    more_needed: int | None = None


def validate(
    policy: Policy, trained: ModelTrained, band: Band, cases: Iterable[DecisionOutcome], now: datetime
) -> Trial:
    later = sample(policy, band, cases, trained.trained_until, now)
    scored = [(trained.model.score(case.profile), case.agreed) for case in later]
    refused = sum(agreed is False for _, agreed in scored)
    risk = float(1 - policy.autonomy.confidence)
    # A doubted case is never cleared, so the bounds must not count one as if it were.
    threshold = min(_threshold(scored, refused, policy, risk), float(policy.classifier.escalate_above))
    cleared = [agreed for score, agreed in scored if score < threshold]
    missed, should_escalate = len(cleared) - cleared.count(True), refused + cleared.count(None)
    validation = Validation(
        threshold=threshold,
        cases=len(later),
        should_escalate=should_escalate,
        missed=missed,
        cleared=len(cleared),
        recall_bound=lower_bound(missed, should_escalate, risk),
        accuracy_bound=lower_bound(missed, len(cleared), risk),
        segments=tuple(sorted({case.segment for case in later})),
    )
    refusal, more_needed = _objection(validation, policy, risk)
    if refusal and None in cleared:
        refusal += f" Cases that nobody judged count as wrong, and it would clear {cleared.count(None):,}."
    return Trial(
        model_version=trained.model_version,
        band=dict(band),
        validation=validation,
        unjudged=sum(agreed is None for _, agreed in scored),
        refusal=refusal,
        more_needed=more_needed,
    )


def _threshold(
    scored: Sequence[tuple[float, bool | None]], refused: int, policy: Policy, risk: float
) -> float:
    """The score of the first miss that the bound on recall cannot afford.

    An unjudged case is taken at its worst: a miss below the threshold, and no catch above it.
    """
    recall = float(policy.classifier.recall)
    if not _shows(0, refused, recall, risk):
        return 0.0
    suspects = sorted((score, agreed is None) for score, agreed in scored if not agreed)

    def is_too_many(misses: int) -> bool:
        unjudged = sum(is_unjudged for _, is_unjudged in suspects[:misses])
        return not _shows(misses, refused + unjudged, recall, risk)

    return suspects[bisect_left(range(len(suspects)), True, key=is_too_many) - 1][0]


def _objection(found: Validation, policy: Policy, risk: float) -> tuple[str | None, int | None]:
    recall, accuracy = float(policy.classifier.recall), float(policy.autonomy.accuracy)
    if more := _least(lambda n: _shows(found.missed, found.should_escalate + n, recall, risk)):
        pace = found.cases / found.should_escalate if found.should_escalate else None
        return (
            f"People refused or cut {found.should_escalate:,} of {found.cases:,} later cases in the band,"
            f" too few to show a recall of {recall:.2%}. It needs {more:,} more that they refuse or cut"
            + (f", or about {more * pace:,.0f} more cases at that rate." if pace else ".")
        ), more
    more = _least(lambda n: _shows(found.missed, found.cleared + n, accuracy, risk))
    if not found.cleared:
        return (
            f"At a recall of {recall:.2%} it would clear none of {found.cases:,} later cases in the band."
            f" It needs {more:,} cleared cases, all of them right."
        ), more
    if more:
        return (
            f"People agreed with {found.cleared - found.missed:,} of the {found.cleared:,} cases that it"
            f" would clear, which shows an accuracy of only {found.accuracy_bound:.2%} against a target of"
            f" {accuracy:.2%}. It needs at least {more:,} more cleared cases, all of them right."
        ), more
    return None, None


def _shows(wrong: int, cases: int, target: float, risk: float) -> bool:
    """Whether `lower_bound` reaches `target`, without searching for the bound."""
    return chance_of_at_least(cases - wrong, cases, target) <= risk


def _least(is_enough: Callable[[int], bool]) -> int:
    return bisect_left(range(MAX_CASES_NEEDED), True, key=is_enough)
