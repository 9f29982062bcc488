"""The ledger and the providers as a service runs them: the same, and they log and count what they do."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any, cast

from activities.providers import Prepares, Provider, ProviderUnavailable
from ledger.domain.order_stream.events import RefundEvent
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import (
    Answer,
    CannotStopShipping,
    PaymentSnapshot,
    ProviderRefund,
    RefundRequest,
    Refusal,
)
from ledger.services import Ledger
from ledger.services.intake import Intake
from ledger.services.refund_view import RefundView
from ledger.store.transaction import Saved
from refund_ledger.codec import Undecryptable
from refund_ledger.monitoring import counters
from refund_ledger.monitoring.subject import learn
from refund_ledger.runtime.database import open_ledger
from refund_ledger.screening import screening_model
from refund_ledger.settings import Settings

log = logging.getLogger(__name__)


def observed_ledger(settings: Settings, screens: bool = True) -> Ledger:
    if screens and settings.screening == "model":
        screening_model(settings)  # Now, so that no customer waits for it.
    ledger = open_ledger(settings)
    ledger.store.on_commit = _log_status_changes
    ledger.intake = _CountingIntake(ledger.store, ledger.orders, ledger.screener)
    return ledger


def observed_providers(providers: Mapping[str, Provider]) -> dict[str, Provider]:
    return {name: _CountingProvider(name, provider) for name, provider in providers.items()}


def report_undecryptable(error: Undecryptable) -> None:
    """A worker carries on. If it raised, one stray signal would stop a workflow, and a retired key would
    stop every schedule, because Temporal hands each run the result of the one before.
    """
    counters.UNDECRYPTABLE.inc()
    log.error("%s", error)


def _log_status_changes(saved: Saved) -> None:
    before, after, events = saved
    learn(after.order.order_id)
    for refund_id in {event.refund_id for event in events if isinstance(event, RefundEvent)}:
        old, new = before.refunds.get(refund_id) if before else None, after.refunds[refund_id]
        if old is None or old.status != new.status:
            fields = {
                "refund_id": refund_id,
                "order_id": after.order.order_id,
                "workflow_id": new.workflow_id,
                "status": new.status,
                "previous_status": old.status if old else None,
                "tier": new.tier,
            }
            log.info("The refund is %s.", new.status, extra={"fields": fields})


class _CountingIntake(Intake):
    def propose(self, *arguments: Any, **named: Any) -> RefundView | Verdict:
        return _counted(partial(super().propose, *arguments, **named))

    def propose_for(self, *arguments: Any, **named: Any) -> RefundView | Verdict:
        return _counted(partial(super().propose_for, *arguments, **named))


def _counted(judge: Callable[[], RefundView | Verdict]) -> RefundView | Verdict:
    started = time.perf_counter()
    answer = judge()
    counters.VERDICT_SECONDS.observe(time.perf_counter() - started)
    if isinstance(answer, Verdict):
        counters.VERDICTS_BY_TIER[answer.tier].inc()
    else:
        counters.VERDICTS_BY_TIER[answer.refund.tier].inc()
        learn(answer.state.order.order_id, answer.refund_id)
    return answer


class _CountingProvider:
    def __init__(self, name: str, provider: Provider) -> None:
        self._name = name
        self._provider = provider
        self.traits = provider.traits

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        try:
            return self._provider.read(payment, thorough)
        except ProviderUnavailable:
            counters.PAYMENT_ATTEMPTS.labels(self._name, "unreadable").inc()
            raise

    def prepare(self, draft: RefundRequest) -> str | CannotStopShipping:
        return cast(Prepares, self._provider).prepare(draft)

    def send(self, instruction: RefundRequest) -> Answer:
        with counters.SEND_SECONDS.labels(self._name).time():
            answer = self._provider.send(instruction)
        fields = {"leg_id": instruction.leg_id, "provider": self._name}
        if isinstance(answer, ProviderRefund):
            fields["outcome"] = answer.status
        else:
            fields |= {
                "outcome": "refused" if isinstance(answer, Refusal) else "unknown",
                "code": answer.code,
            }
        counters.PAYMENT_ATTEMPTS.labels(self._name, fields["outcome"]).inc()
        log.info("A payment was attempted.", extra={"fields": fields})
        return answer

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        return self._provider.changed_since(since, account)
