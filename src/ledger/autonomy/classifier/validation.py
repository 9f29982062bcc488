"""The gate: a threshold set on cases that the model never saw, and whether it is safe to clear below it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain

from ledger.autonomy.bounds import MAX_CASES_NEEDED, chance_of_at_least, lower_bound
from ledger.autonomy.classifier.band import Band, sample
from ledger.autonomy.evidence import Assessment
from ledger.autonomy.tally import LATELY, CategoryTally, Tally
from ledger.domain.common.values import Value
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import ModelTrained, Proof, Validation

_SAFEGUARDS = {
    "shop": "The refunds that the shop already pays automatically are not proved right",
    "chargebacks": "The shop's chargebacks are not shown to be few enough",
    "second_looks": "Second looks have found misses, so people's judgements are in doubt",
}

Objection = tuple[str, int | None]


class Trial(Value):
    """The gate is open when there is no `refusal`. `more_needed` is of the cases that the refusal names.

    `proof` pools all that the model would clear. `left_out` are the categories that lack their own minimum.
    """

    model_version: int
    band: dict[str, int]
    validation: Validation
    unjudged: int
    refusal: str | None = None
    more_needed: int | None = None
    proof: Proof | None = None
    left_out: tuple[Segment, ...] = ()


def validate(
    policy: Policy,
    trained: ModelTrained,
    band: Band,
    cases: Iterable[DecisionOutcome],
    now: datetime,
    assessment: Assessment | None = None,
    setbacks: Mapping[Segment, datetime] | None = None,
) -> Trial:
    """`cases` are oldest first. Without the shop's `assessment`, only the model itself is tried.

    A category's own evidence starts afresh at its time in `setbacks`.
    """
    later = sample(policy, band, cases, trained.trained_until, now)
    scored = [(trained.model.score(case.profile), case.agreed) for case in later]
    refused = sum(agreed is False for _, agreed in scored)
    rules, risk = policy.autonomy, float(1 - policy.autonomy.confidence)
    # A doubted case is never cleared, so the bounds must not count one as if it were.
    threshold = min(_threshold(scored, refused, policy, risk), float(policy.classifier.escalate_above))
    cleared = [case for case, (score, _) in zip(later, scored, strict=True) if score < threshold]
    missed = sum(not case.agreed for case in cleared)
    should_escalate = refused + sum(case.agreed is None for case in cleared)

    # Categories that are left out count too. Pooling only those that did well would flatter the model.
    pooled = Tally(now, assessment.shop.mature_days if assessment else rules.mature_days)
    for case in cleared:
        pooled.add(case)
    proof = pooled.proof("reviews", float(rules.accuracy), risk, rules)
    admitted = _admitted(policy, cleared, setbacks or {}, now)
    validation = Validation(
        threshold=threshold,
        cases=len(later),
        should_escalate=should_escalate,
        missed=missed,
        cleared=len(cleared),
        recall_bound=lower_bound(missed, should_escalate, risk),
        accuracy_bound=proof.lower_bound,
        segments=tuple(sorted(admitted)),
    )
    objections = chain(
        _of_recall(validation, policy, risk),
        _of_accuracy(validation, proof, pooled.too_young, policy),
        _of_the_shop(assessment, proof) if assessment else (),
    )
    refusal, more_needed = next(objections, (None, None))
    return Trial(
        model_version=trained.model_version,
        band=dict(band),
        validation=validation,
        unjudged=sum(agreed is None for _, agreed in scored),
        refusal=refusal,
        more_needed=more_needed,
        proof=proof,
        left_out=tuple(sorted({case.segment for case in later} - admitted)),
    )


def _admitted(
    policy: Policy, cleared: Iterable[DecisionOutcome], setbacks: Mapping[Segment, datetime], now: datetime
) -> set[Segment]:
    """The minimum that a promotion asks of a category, on those of its cases that the model would clear."""
    tallies = defaultdict[Segment, CategoryTally](lambda: CategoryTally(policy, now))
    for case in cleared:
        if case.proposed_at >= setbacks.get(case.segment, case.proposed_at):
            tallies[case.segment].add(case)
    return {segment for segment, own in tallies.items() if own.own_proof().more_needed == 0}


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


def _of_recall(found: Validation, policy: Policy, risk: float) -> Iterator[Objection]:
    recall = float(policy.classifier.recall)
    if more := _least(lambda n: _shows(found.missed, found.should_escalate + n, recall, risk)):
        pace = found.cases / found.should_escalate if found.should_escalate else None
        text = (
            f"People refused or cut {found.should_escalate:,} of {found.cases:,} later cases in the band,"
            f" too few to show a recall of {recall:.2%}. It needs {more:,} more that they refuse or cut"
        )
        yield text + (f", or about {more * pace:,.0f} more cases at that rate." if pace else "."), more


def _of_accuracy(found: Validation, proof: Proof, too_young: int, policy: Policy) -> Iterator[Objection]:
    if not found.cleared:
        recall = policy.classifier.recall
        text = f"At a recall of {recall:.2%} it would clear none of {found.cases:,} later cases in the band."
        yield f"{text} {_lacking(proof)}", proof.more_needed
    elif proof.more_needed != 0:
        counted = "and that are old enough" if proof.set_aside is None else f"in the last {LATELY.days} days"
        sentences = (
            f"Of {proof.cases:,} cases that it would clear {counted}, {proof.wrong:,} were wrong,"
            f" which proves an accuracy of only {proof.lower_bound:.2%}. The target is {proof.target:.2%}.",
            "Chargebacks and unjudged cases count as wrong." if proof.unjudged or proof.later else "",
            _lacking(proof),
            f"Another {too_young:,} are too young." if too_young and proof.set_aside is None else "",
        )
        yield " ".join(filter(None, sentences)), proof.more_needed
    elif not found.segments:
        yield "No category has enough right cases of its own among those that it would clear.", None


def _of_the_shop(assessment: Assessment, pooled: Proof) -> Iterator[Objection]:
    # A shop that has paid next to nothing by itself has no record that could be bad.
    shop = [assessment.shop.proof] if assessment.shop.refunds >= pooled.cases else []
    for proof in (*shop, assessment.chargebacks, assessment.second_looks):
        if proof.more_needed != 0:
            found = f"{_SAFEGUARDS[proof.source]} ({proof.wrong:,} of {proof.cases:,} count against it)."
            yield f"{found} {_lacking(proof)}", proof.more_needed


def _lacking(proof: Proof) -> str:
    if proof.more_needed is None:
        return "That is out of reach."
    return f"It needs at least {proof.more_needed:,} more cases, all of them right."


def _shows(wrong: int, cases: int, target: float, risk: float) -> bool:
    """Whether `lower_bound` reaches `target`, without searching for the bound."""
    return chance_of_at_least(cases - wrong, cases, target) <= risk


def _least(is_enough: Callable[[int], bool]) -> int:
    return bisect_left(range(MAX_CASES_NEEDED), True, key=is_enough)
