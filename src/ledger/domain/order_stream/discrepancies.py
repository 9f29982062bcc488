"""Exceptions for finance: raised once, and resolved by a person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from ledger.domain.common import ids
from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show
from ledger.domain.order_stream.events import (
    DiscrepancyRaised,
    DiscrepancyResolved,
    DiscrepancySubject,
    Event,
    unknown_event,
)
from ledger.domain.order_stream.evolve import evolve_all
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SURPLUS


@dataclass(frozen=True)
class Orderless:
    """The stream of one exception that concerns no order of the ledger's."""

    discrepancies: dict[str, DiscrepancyRaised] = field(default_factory=dict)
    resolved: frozenset[str] = frozenset()


def evolve(state: Orderless | None, event: Event) -> Orderless:
    state = state or Orderless()
    match event:
        case DiscrepancyRaised():
            return replace(state, discrepancies=state.discrepancies | {event.discrepancy_id: event})
        case DiscrepancyResolved():
            return replace(state, resolved=state.resolved | {event.discrepancy_id})
    raise unknown_event("an exception's stream", event)


def resolve(resolved: frozenset[str], discrepancy_id: str, by: str, note: str, now: datetime) -> list[Event]:
    if discrepancy_id in resolved:
        raise Refused("wrong_status", "That exception is already resolved.")
    return [DiscrepancyResolved(at=now, discrepancy_id=discrepancy_id, by=by, note=note)]


def id_of(order_id: str | None, kind: str, about: str) -> str:
    return ids.derive("ex", order_id or "", kind, about)


def discrepancy(
    state: OrderState,
    kind: str,
    about: str,
    detail: str,
    now: datetime,
    subject: DiscrepancySubject | None = None,
) -> list[Event]:
    discrepancy_id = id_of(state.order.order_id, kind, about)
    if discrepancy_id in state.discrepancies:
        return []
    return [
        DiscrepancyRaised(at=now, discrepancy_id=discrepancy_id, kind=kind, detail=detail, subject=subject)
    ]


def raise_if_overdrawn(before: OrderState, events: Sequence[Event], cause: str, now: datetime) -> list[Event]:
    """Facts from outside are always recorded, even when they overdraw the order."""
    after = evolve_all(before, events)
    overdraft = _overdraft(after)
    if overdraft <= _overdraft(before):
        return []
    excess = show(overdraft, after.order.currency)
    detail = f"After {cause}, refunds, holds and lost disputes pass what was paid by {excess}."
    return discrepancy(after, "overdrawn", f"{cause} {overdraft}", detail, now)


def _overdraft(state: OrderState) -> int:
    if not state.payments:
        return sum(refund.amount for refund in state.elsewhere)
    by_payment = sum(max(0, -payment.left) for payment in state.payments.values())
    by_line = sum(max(0, -left.money) for part, left in state.left.items() if part != SURPLUS)
    return max(by_payment, by_line)
