"""The ledger and the providers as a service runs them: the same, and they log and count what they do."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from activities.providers import Provider, ProviderUnavailable
from ledger.domain.events import Event, RefundEvent
from ledger.domain.order import Payment
from ledger.domain.provider import Answer, Instruction, Reading, Receipt, Refusal
from ledger.domain.state import OrderState
from ledger.domain.verdict import Verdict
from ledger.services import Ledger
from ledger.services.intake import Intake
from ledger.services.standing import Standing
from ledger.store.store import Store
from ledger.store.transaction import Transaction
from refund_ledger.codec import Undecryptable
from refund_ledger.monitoring import counters
from refund_ledger.monitoring.subject import learn
from refund_ledger.opening import open_ledger
from refund_ledger.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")
Fields = dict[str, object]


def observed_ledger(settings: Settings) -> Ledger:
    ledger = open_ledger(settings, _LoggingStore)
    ledger.intake = _CountingIntake(ledger.store, ledger.orders)
    return ledger


def observed_providers(providers: Mapping[str, Provider]) -> dict[str, Provider]:
    return {name: _CountingProvider(name, provider) for name, provider in providers.items()}


def report_undecryptable(error: Undecryptable) -> None:
    """A worker carries on. If it raised, one stray signal would stop a workflow, and a retired key would
    stop every schedule, because Temporal hands each run the result of the one before.
    """
    counters.UNDECRYPTABLE.inc()
    log.error("%s", error)


class _LoggingStore(Store):
    def write(self, work: Callable[[Transaction], T]) -> T:
        changes: list[Fields] = []

        def watched(transaction: Transaction) -> T:
            changes.clear()  # An earlier try was rolled back.
            save = transaction.save_order

            def save_and_note(
                before: OrderState | None, events: Sequence[Event], *more: Any, **named: Any
            ) -> OrderState:
                after = save(before, events, *more, **named)
                learn(after.order.order_id)
                changes.extend(_status_changes(before, after, events))
                return after

            transaction.save_order = save_and_note  # type: ignore[method-assign]
            try:
                return work(transaction)
            finally:
                del transaction.save_order  # The cycle would be left to the garbage collector.

        result = super().write(watched)
        for change in changes:
            log.info("The refund is %s.", change["status"], extra={"fields": change})
        return result


def _status_changes(
    before: OrderState | None, after: OrderState, events: Sequence[Event]
) -> Iterator[Fields]:
    for refund_id in {event.refund_id for event in events if isinstance(event, RefundEvent)}:
        old, new = before.refunds.get(refund_id) if before else None, after.refunds[refund_id]
        was, status = old.status if old else None, new.status
        if was != status:
            yield {
                "refund_id": refund_id,
                "order_id": after.order.order_id,
                "workflow_id": new.workflow_id,
                "status": status,
                "previous_status": was,
                "tier": new.tier,
            }


class _CountingIntake(Intake):
    def propose(self, *arguments: Any, **named: Any) -> Standing | Verdict:
        return _counted(partial(super().propose, *arguments, **named))

    def propose_for(self, *arguments: Any, **named: Any) -> Standing | Verdict:
        return _counted(partial(super().propose_for, *arguments, **named))


def _counted(judge: Callable[[], Standing | Verdict]) -> Standing | Verdict:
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

    def read(self, payment: Payment, thorough: bool) -> Reading:
        try:
            return self._provider.read(payment, thorough)
        except ProviderUnavailable:
            counters.PAYMENT_ATTEMPTS.labels(self._name, "unreadable").inc()
            raise

    def send(self, instruction: Instruction) -> Answer:
        with counters.SEND_SECONDS.labels(self._name).time():
            answer = self._provider.send(instruction)
        fields = {"leg_id": instruction.leg_id, "provider": self._name}
        if isinstance(answer, Receipt):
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
