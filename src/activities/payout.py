"""Pays a leg once: read, claim, send, record. Attempts may overlap, and may die between any two lines."""

import logging
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Protocol

from activities.providers import Provider, ProviderUnavailable
from ledger.domain import observing, paying, progress
from ledger.domain.administration import Context
from ledger.domain.events import PayoutClaimed
from ledger.domain.order import Payment
from ledger.domain.provider import Reading
from ledger.domain.state import OrderState
from ledger.store.store import Change, OrderRule

log = logging.getLogger(__name__)


class Books(Protocol):
    """The part of the store that paying needs."""

    @property
    def clock(self) -> Callable[[], datetime]: ...

    def change(self, order_id: str, rule: OrderRule) -> Change: ...


class Payer:
    def __init__(self, books: Books, providers: Mapping[str, Provider]) -> None:
        self._books = books
        self._providers = providers

    def attempt(self, state: OrderState, refund_id: str, context: Context) -> None:
        """`state` only says which legs are worth trying. Each step decides on a fresh one."""
        payments = {payment.reference: payment for payment in state.order.payments}
        for leg in progress.legs_to_attempt(state.refunds[refund_id], context):
            try:
                self._attempt_leg(
                    state.order.order_id, refund_id, leg.plan.leg_id, payments[leg.plan.payment]
                )
            except ProviderUnavailable as error:
                log.warning("Leg %s waits: %s", leg.plan.leg_id, error)

    def read(self, order_id: str, payment: Payment, thorough: bool = False) -> tuple[Reading, Change]:
        if payment.provider not in self._providers:
            raise ProviderUnavailable(f"This process has no key for {payment.provider}.")
        started_at = self._books.clock()
        reading = self._providers[payment.provider].read(payment, thorough)
        return reading, self._books.change(
            order_id, lambda state, context: observing.record_reading(state, reading, started_at, context)
        )

    def _attempt_leg(self, order_id: str, refund_id: str, leg_id: str, payment: Payment) -> None:
        # If an earlier send went through, this finds it by its metadata, and there is nothing to claim.
        reading, change = self.read(order_id, payment)
        # With another account's key the payment is not found, and that says nothing of earlier sends.
        if reading.currency != change.state.order.currency:
            return

        change = self._books.change(
            order_id, lambda state, context: paying.claim(state, refund_id, leg_id, context)
        )
        claim = next((event for event in change.events if isinstance(event, PayoutClaimed)), None)
        # The process may have stalled since the claim, and the provider forgets keys.
        if claim is None or self._books.clock() >= claim.send_before:
            return

        answer = self._providers[payment.provider].send(claim.instruction)

        self._books.change(
            order_id, lambda state, context: paying.record_answer(state, refund_id, leg_id, answer, context)
        )
