"""Training, activating and watching the classifier. The slow work is done on a snapshot, outside the lock."""

from collections.abc import Iterator
from datetime import datetime

from ledger.autonomy import records
from ledger.autonomy.classifier import band as bands
from ledger.autonomy.classifier import monitoring, training
from ledger.autonomy.classifier.validation import Trial, validate
from ledger.domain.common.errors import NotFound, Refused
from ledger.domain.common.values import Value
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.administration import Administration, require_admin
from ledger.domain.streams.autonomy import ModelActivated, ModelDeactivated, ModelNarrowed, ModelTrained
from ledger.services import Ledger
from ledger.store.queries import decision_outcomes
from ledger.store.transaction import Transaction


class Summary(Value):
    model_version: int
    trained_at: datetime
    cases: int
    trained_until: datetime


class Status(Value):
    """`record` is the active model's. `shadow` tries the latest in the widest band, unless it is active."""

    models: tuple[Summary, ...]
    active: ModelActivated | None
    record: monitoring.Record | None
    shadow: Trial | None


def status(ledger: Ledger) -> Status:
    with ledger.store.snapshot() as transaction:
        admin = transaction.context.admin
        models, active = admin.autonomy.models, admin.autonomy.active
        is_waiting = len(models) > (active.model_version if active else 0)
        return Status(
            models=tuple(
                Summary(
                    model_version=m.model_version,
                    trained_at=m.at,
                    cases=m.cases,
                    trained_until=m.trained_until,
                )
                for m in models
            ),
            active=active,
            record=_record(transaction, active) if active else None,
            shadow=_try(transaction, models[-1], bands.widest(admin.policy)) if is_waiting else None,
        )


def train(ledger: Ledger) -> tuple[ModelTrained, Trial]:
    """Records a new model, which changes no decision, and tries it in the widest band."""
    with ledger.store.snapshot() as transaction:
        fitted = training.train(decision_outcomes.put_to_a_person(transaction.connection))

    def rule(admin: Administration, now: datetime) -> list[ModelTrained]:
        return [ModelTrained(at=now, model_version=len(admin.autonomy.models) + 1, **fitted._asdict())]

    trained = ledger.admin.change(rule).autonomy.models[-1]
    with ledger.store.snapshot() as transaction:
        return trained, _try(transaction, trained, bands.widest(transaction.context.policy))


def activate(ledger: Ledger, version: int, band: bands.Band, by: str) -> Trial:
    with ledger.store.snapshot() as transaction:
        seen = transaction.context.admin
        require_admin(seen, by)
        if not 1 <= version <= len(seen.autonomy.models):
            raise NotFound(f"There is no model {version}. `classifier status` lists them.")
        bands.check(seen.policy, band)
        trial = _try(transaction, seen.autonomy.models[version - 1], band)
    if trial.refusal:
        raise Refused("not_earned", f"Model {version} has not earned that band. {trial.refusal}")

    def rule(admin: Administration, now: datetime) -> list[ModelActivated]:
        require_admin(admin, by)
        if _footing(admin) != _footing(seen):
            raise Refused(
                "evidence_changed", "The policy, a model or a category changed meanwhile. Try again."
            )
        return [
            ModelActivated(at=now, model_version=version, band=trial.band, validation=trial.validation, by=by)
        ]

    ledger.admin.change(rule)
    return trial


def deactivate(ledger: Ledger, by: str) -> None:
    def rule(admin: Administration, now: datetime) -> list[ModelDeactivated]:
        require_admin(admin, by)
        if admin.autonomy.active is None:
            raise Refused("not_active", "No model is active.")
        version = admin.autonomy.active.model_version
        return [ModelDeactivated(at=now, model_version=version, detail=f"{by} deactivated it.", by=by)]

    ledger.admin.change(rule)


def watch(ledger: Ledger) -> ModelDeactivated | None:
    """Deactivates the active model if what it clears is wrong too often, or the policy now asks for more."""
    with ledger.store.snapshot() as transaction:
        seen, active = transaction.context, transaction.context.admin.autonomy.active
        if active is None:
            return None
        detail = monitoring.alarm(seen.policy, active, _cases(transaction, active.at), seen.now)
    if detail is None:
        return None

    def stop(transaction: Transaction) -> ModelDeactivated | None:
        transaction.lock_administration()
        context = transaction.context
        if context.admin.autonomy.active != active:
            return None
        stopped = ModelDeactivated(at=context.now, model_version=active.model_version, detail=detail)
        transaction.save_administration([stopped])
        return stopped

    return ledger.store.write(stop)


def narrow(ledger: Ledger) -> list[ModelNarrowed]:
    """Takes from the active model each category that it clears badly.

    Call it before `watch`, so that a bad category has to start afresh even if the whole model stops.
    """
    with ledger.store.snapshot() as transaction:
        seen, active = transaction.context, transaction.context.admin.autonomy.active
        if active is None:
            return []
        alarms = monitoring.category_alarms(seen.policy, active, _cases(transaction, active.at), seen.now)

    def save(transaction: Transaction) -> list[ModelNarrowed]:
        transaction.lock_administration()
        context = transaction.context
        if context.admin.autonomy.active != active:
            return []
        narrowed = [alarm.model_copy(update={"at": context.now}) for alarm in alarms]
        transaction.save_administration(narrowed)
        return narrowed

    return ledger.store.write(save) if alarms else []


def _footing(admin: Administration) -> tuple[object, ...]:
    return admin.policy_version, len(admin.autonomy.models), admin.autonomy.active, admin.autonomy.setbacks


def _try(transaction: Transaction, trained: ModelTrained, band: bands.Band) -> Trial:
    context, assessment = transaction.context, records.assessment(transaction)
    cases = _cases(transaction, trained.trained_until)
    setbacks = context.admin.autonomy.setbacks
    return validate(context.policy, trained, band, cases, context.now, assessment, setbacks)


def _record(transaction: Transaction, active: ModelActivated) -> monitoring.Record:
    return monitoring.measure(transaction.context.policy, active, _cases(transaction, active.at))


def _cases(transaction: Transaction, since: datetime) -> Iterator[DecisionOutcome]:
    return decision_outcomes.reviewed_or_cleared(transaction.connection, since)
