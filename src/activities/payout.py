"""Pays a leg once: read, claim, send, record. Attempts may overlap, and may die between any two lines."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Protocol, cast

from activities import messages
from activities.providers import Prepares, Provider, ProviderUnavailable, known
from ledger.domain.order_stream.events import PayoutClaimed
from ledger.domain.order_stream.refund import LegPlan
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import Answer, NoAnswer, PaymentSnapshot, Preparation
from ledger.domain.payments import deadlines, provider_sync, sending
from ledger.domain.streams.administration import Context
from ledger.services.orders import Freshness
from ledger.store.store import Change, OrderRule

log = logging.getLogger(__name__)

# An attempt sometimes reads a provider that is not its own. If that one stalls, it can hold only this many.
MAX_BORROWED_READS = 8
BORROW_WAIT_SECONDS = 1


class OrderSourceUnavailable(ProviderUnavailable):
    """The shop could not confirm the order, so nothing was sent."""


class Outage(NamedTuple):
    """`kind` is one of `messages.OUTAGES`. `message` quotes nothing that came from outside."""

    kind: str
    message: str


class Attempt(NamedTuple):
    """`last` is what recording the last answer did, if anything was sent."""

    last: Change | None
    outage: Outage | None


class OrderWriter(Protocol):
    """The part of the store that paying needs."""

    @property
    def clock(self) -> Callable[[], datetime]: ...

    def change(self, order_id: str, rule: OrderRule) -> Change: ...


class Payer:
    """`refresh` asks the shop's order source about an order."""

    def __init__(
        self,
        orders: OrderWriter,
        providers: Mapping[str, Provider],
        refresh: Callable[[str], Freshness] = lambda order_id: "current",
    ) -> None:
        self._orders = orders
        self._providers = providers
        self._refresh = refresh
        self._borrowed = {name: threading.Semaphore(MAX_BORROWED_READS) for name in providers}

    def attempt(
        self, state: OrderState, refund_id: str, context: Context, only: str | None = None
    ) -> Attempt:
        """Tries the legs of the provider `only`, or else all of them.

        `state` only says which legs are worth trying. Each step decides on a fresh one.
        """
        last, outage = None, None
        for leg in deadlines.legs_to_attempt(state.refunds[refund_id], context):
            if only not in (None, leg.plan.provider):
                continue
            try:
                sent = self._attempt_leg(state, refund_id, leg.plan)
            except ProviderUnavailable as error:
                log.warning("Leg %s waits: %s", leg.plan.leg_id, error)
                outage = _outage(leg.plan, error)
                continue
            if sent:
                answer, last = sent
                if isinstance(answer, NoAnswer):
                    outage = _outage(leg.plan, answer)
        return Attempt(last, outage)

    def read(
        self, order_id: str, payment: Payment, thorough: bool = False, via: str | None = None
    ) -> tuple[PaymentSnapshot, Change]:
        """`via` asks another method than the payment's own what it has paid out against it."""
        started_at = self._orders.clock()
        provider = self._provider(via or payment.provider)
        snapshot = provider.read(payment, thorough).model_copy(update={"via": via, "traits": provider.traits})
        return snapshot, self._orders.change(
            order_id,
            lambda state, context: provider_sync.record_snapshot(state, snapshot, started_at, context),
        )

    def _attempt_leg(self, state: OrderState, refund_id: str, plan: LegPlan) -> tuple[Answer, Change] | None:
        order_id, leg_id = state.order.order_id, plan.leg_id
        if not self._read_first(state, refund_id, plan):
            return None

        provider = self._provider(plan.provider)
        traits = provider.traits
        preparation = self._prepare(provider, order_id, refund_id, leg_id) if traits.prepares else None
        change = self._orders.change(
            order_id,
            lambda state, context: sending.claim(state, refund_id, leg_id, context, traits, preparation),
        )
        claim = next((event for event in change.events if isinstance(event, PayoutClaimed)), None)
        # The process may have stalled since the claim, and the provider forgets keys.
        if claim is None or self._orders.clock() >= claim.send_before:
            return None

        answer = provider.send(claim.instruction)

        return answer, self._orders.change(
            order_id, lambda state, context: sending.record_answer(state, refund_id, leg_id, answer, context)
        )

    def _prepare(self, provider: Provider, order_id: str, refund_id: str, leg_id: str) -> Preparation | None:
        current = self._orders.change(order_id, lambda state, context: [])
        draft = sending.to_prepare(current.state, refund_id, leg_id, current.context)
        return Preparation(draft=draft, answer=cast(Prepares, provider).prepare(draft)) if draft else None

    def _read_first(self, state: OrderState, refund_id: str, plan: LegPlan) -> bool:
        """Records all that could stop the send, and says whether it is worth claiming."""
        order, payment = state.order, state.payment(plan.payment).of(state.order)
        # If an earlier send went through, this finds it by its metadata, and there is nothing to claim.
        snapshot, change = self.read(order.order_id, payment, via=plan.to)
        refund = change.state.refunds[refund_id]
        if not sending.may_send(refund, refund.leg(plan.leg_id), change.context):
            return False
        if plan.to and payment.provider in change.context.providers:
            # Store credit must not follow a chargeback or a dashboard refund any more than cash may.
            snapshot = self._read_for(plan, order.order_id, payment)
        # With another account's key the payment is not found, and that says nothing of earlier sends.
        if snapshot.currency != order.currency:
            return False
        self._find_lost_answers(change.state, plan)
        # Last, so that a send of ours which the shop lists is already known by its reference.
        freshness = self._refresh(order.order_id)
        if freshness != "current" and (freshness != "missing" or refund.tier == "auto"):
            raise OrderSourceUnavailable("The order source did not give the order.")
        return True

    def _find_lost_answers(self, state: OrderState, plan: LegPlan) -> None:
        """The shop may list a send whose reply was lost, and that would look like somebody else's refund."""
        routes = {
            (leg.plan.payment, leg.plan.to): None
            for refund in state.refunds.values()
            for leg in refund.legs
            if leg.is_open and leg.claims and leg.receipt is None and not leg.is_manual
        }
        for payment, via in routes:
            if (payment, via) != (plan.payment, plan.to):
                with suppress(ProviderUnavailable):
                    self._read_for(plan, state.order.order_id, state.payment(payment).of(state.order), via)

    def _read_for(
        self, plan: LegPlan, order_id: str, payment: Payment, via: str | None = None
    ) -> PaymentSnapshot:
        """A reading on the time of the leg's provider, which may be of another provider."""
        name = via or payment.provider
        if name == plan.provider or name not in self._borrowed:
            return self.read(order_id, payment, via=via)[0]
        if not self._borrowed[name].acquire(timeout=BORROW_WAIT_SECONDS):
            raise ProviderUnavailable(f"{known.about(name).title} has not answered earlier readings.")
        try:
            return self.read(order_id, payment, via=via)[0]
        finally:
            self._borrowed[name].release()

    def _provider(self, name: str) -> Provider:
        if name not in self._providers:
            raise ProviderUnavailable(
                f"This process has no key for {name}. Check {known.about(name).settings}."
            )
        return self._providers[name]


def _outage(plan: LegPlan, cause: ProviderUnavailable | NoAnswer) -> Outage:
    leg = f"Leg {plan.leg_id}, paid by {plan.provider},"
    if isinstance(cause, NoAnswer):
        return Outage(messages.OUTCOME_UNKNOWN, f"{leg} was sent and got no clear answer.")
    if isinstance(cause, OrderSourceUnavailable):
        return Outage(messages.ORDER_SOURCE_UNAVAILABLE, f"{leg} waits for the order source.")
    return Outage(messages.PROVIDER_UNAVAILABLE, f"{leg} waits until its payment can be read.")
