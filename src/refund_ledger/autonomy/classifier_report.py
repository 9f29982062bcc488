"""The escalation classifier's results, in words."""

from ledger.autonomy.classifier.band import Band
from ledger.autonomy.classifier.monitoring import Record
from ledger.autonomy.classifier.service import Status
from ledger.autonomy.classifier.validation import Trial
from ledger.domain.common.money import show
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import ModelActivated


def describe_status(status: Status) -> str:
    if not status.models:
        return "There is no model. `classifier train` makes one."
    lines = [
        f"Model {model.model_version}: trained on {model.trained_at:%Y-%m-%d},"
        f" from {model.cases:,} cases up to {model.trained_until:%Y-%m-%d}."
        for model in status.models
    ]
    active, record = status.active, status.record
    lines += ["", _describe_active(active, record) if active and record else "No model is active."]
    if status.shadow:
        lines += ["", f"Model {status.shadow.model_version} is in shadow.", describe_trial(status.shadow)]
    return "\n".join(lines)


def describe_trial(trial: Trial) -> str:
    found = trial.validation
    if not trial.band:
        return "The policy leaves no room for a band: it needs an `always_review` above an auto limit."
    lines = [f"Later cases {_up_to(trial.band)}: {found.cases:,}, with {trial.unjudged:,} unjudged."]
    if found.cleared:
        lines += [
            f"It would clear {found.cleared:,} ({found.cleared / found.cases:.1%}), and miss {found.missed:,}"
            f" of the {found.should_escalate:,} that should be escalated.",
            f"Lower bounds: recall {found.recall_bound:.2%},"
            f" accuracy among the cleared {found.accuracy_bound:.2%}.",
            f"Categories that have their own minimum: {_named(found.segments)}.",
        ]
        if trial.left_out:
            lines.append(f"It would clear nothing in the other {len(trial.left_out):,}, which lack it.")
    return "\n".join([*lines, trial.refusal or "That is enough for this band."])


def _describe_active(active: ModelActivated, record: Record) -> str:
    recall = "not yet measurable" if record.recall is None else f"about {record.recall:.1%}"
    return (
        f"Model {active.model_version} is active {_up_to(active.band)}."
        f" {active.by} activated it on {active.at:%Y-%m-%d}.\n"
        f"Categories: {_named(active.validation.segments)}.\n"
        f"It has cleared {record.cleared:,} and held back {record.held_back:,} for review."
        f" People checked {record.checked:,} of those, and disagreed with {record.wrong:,}.\n"
        f"Recall since then is {recall}; the bound at activation was {active.validation.recall_bound:.2%}."
    )


def _named(segments: tuple[Segment, ...]) -> str:
    return ", ".join(map(str, segments)) or "none"


def _up_to(band: Band) -> str:
    return "up to " + ", ".join(show(top, currency) for currency, top in band.items())
