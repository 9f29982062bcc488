"""Exceptions for finance: raised once, and resolved by a person."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from ledger.domain.errors import Refused
from ledger.domain.events import DiscrepancyRaised, DiscrepancyResolved, Event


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
    return state


def resolve(resolved: frozenset[str], discrepancy_id: str, by: str, note: str, now: datetime) -> list[Event]:
    if discrepancy_id in resolved:
        raise Refused("wrong_status", "That exception is already resolved.")
    return [DiscrepancyResolved(at=now, discrepancy_id=discrepancy_id, by=by, note=note)]
