"""Fitting a model to what people decided. Nothing else needs scikit-learn."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ledger.domain.common.errors import Refused, Unavailable
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.scoring import Model, Term, features

MIN_LABELS = 200
MAX_LABELS = 100_000  # the latest
MIN_OF_EACH_ANSWER = 10
MIN_CASES_PER_TERM = 10
MAX_TERMS = 100
PERCENT_FITTED = 60  # The later cases are kept back to vouch for the model.


class Fitted(NamedTuple):
    model: Model
    cases: int
    trained_until: datetime


def train(cases: Iterable[DecisionOutcome]) -> Fitted:
    """`cases` are in the order in which they were proposed."""
    labels = list(deque(filter(is_label, cases), MAX_LABELS))
    earlier = labels[: len(labels) * PERCENT_FITTED // 100]
    _require_enough(labels, earlier)
    return Fitted(as_data(*fit(earlier)), len(earlier), earlier[-1].proposed_at)


def is_label(case: DecisionOutcome) -> bool:
    """The held-back cases already stand for the cleared, so audits of those would count them twice."""
    return case.tier != "block" and case.agreed is not None and case.effect != "cleared"


def fit(labels: Sequence[DecisionOutcome]) -> tuple[list[str], Any]:
    """The features' names, and a scikit-learn pipeline that takes them in that order."""
    try:
        from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]
        from sklearn.pipeline import Pipeline  # type: ignore[import-untyped]
        from sklearn.preprocessing import StandardScaler  # type: ignore[import-untyped]
    except ImportError:
        raise Unavailable("Training needs scikit-learn: pip install 'refund-ledger[classifier]'") from None

    rows = [features(case.profile) for case in labels]
    # Every case has the measured features, so only rare reasons, products and currencies drop out.
    commonest = Counter(name for row in rows for name in row).most_common(MAX_TERMS)
    names = [name for name, count in commonest if count >= MIN_CASES_PER_TERM]
    # Scaled to average 1, or a low audit rate would pass for more evidence and weaken the penalty.
    average = sum(1 / case.chance for case in labels) / len(labels)
    weights = [1 / case.chance / average for case in labels]
    pipeline = Pipeline([("scaler", StandardScaler()), ("regression", LogisticRegression(max_iter=1_000))])
    return names, pipeline.fit(
        [[row.get(name, 0.0) for name in names] for row in rows],
        [case.agreed is False for case in labels],
        regression__sample_weight=weights,
    )


def as_data(names: Sequence[str], pipeline: Any) -> Model:
    scaler, regression = pipeline["scaler"], pipeline["regression"]
    columns = zip(names, scaler.mean_.tolist(), (regression.coef_[0] / scaler.scale_).tolist(), strict=True)
    return Model(
        intercept=float(regression.intercept_[0]),
        terms={name: Term(mean=mean, weight=weight) for name, mean, weight in columns},
    )


def _require_enough(labels: Sequence[DecisionOutcome], earlier: Sequence[DecisionOutcome]) -> None:
    if len(labels) < MIN_LABELS:
        raise Refused(
            "too_little_data",
            f"Training needs {MIN_LABELS} reviews or audits that a person has decided."
            f" There are {len(labels)}, so it needs {MIN_LABELS - len(labels)} more.",
        )
    for agreed, answer in ((False, "refused or cut"), (True, "agreed with")):
        count = sum(case.agreed is agreed for case in earlier)
        if count < MIN_OF_EACH_ANSWER:
            raise Refused(
                "too_little_data",
                f"Training needs {MIN_OF_EACH_ANSWER} refunds that a person {answer} in the earlier"
                f" {PERCENT_FITTED}% of cases. There are {count},"
                f" so it needs {MIN_OF_EACH_ANSWER - count} more.",
            )
