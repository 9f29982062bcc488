"""Which units a request is about, and whether each has the right status and is still in time."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import line_part
from ledger.domain.orders.units import Units
from ledger.domain.policy.rules import Policy, Terms


class Claimed(NamedTuple):
    """`days` is how far into its window the request comes."""

    units: Units
    terms: Terms
    has_the_status: bool
    days: int
    is_in_time: bool

    @property
    def fits(self) -> bool:
        return self.has_the_status and self.is_in_time


class Calendar:
    def __init__(self, state: OrderState, policy: Policy, evidence: Collection[str], now: datetime) -> None:
        self._state, self._policy, self._evidence, self._now = state, policy, evidence, now

    def claim(self, line_id: str, quantity: int | None, terms: Terms) -> list[Claimed]:
        """The units that fit come first, and of those the oldest. With no `quantity`, all that are left."""
        left = self._state.units_left(line_id) or self._state.whereabouts.of(line_id)
        return self._best(left, quantity, terms)

    def claim_shipping(self, terms: Terms) -> list[Claimed]:
        """Shipping belongs to no line, so any one unit can vouch for it."""
        order, whereabouts = self._state.order, self._state.whereabouts
        if not order.shipments:
            return self._best([whereabouts.of_the_order()], 1, terms)
        return self._best([units for line in order.lines for units in whereabouts.of(line.line_id)], 1, terms)

    def fitting(self, line_id: str, terms: Terms) -> int:
        return sum(claimed.units.quantity for claimed in self.claim(line_id, None, terms) if claimed.fits)

    def _best(self, candidates: Iterable[Units], quantity: int | None, terms: Terms) -> list[Claimed]:
        judged = [self._judge(units, terms) for units in candidates]
        if quantity is None:
            return judged
        chosen = []
        for claimed in sorted(
            judged, key=lambda each: (not each.has_the_status, not each.is_in_time, -each.days)
        ):
            if quantity > 0:
                chosen.append(
                    claimed._replace(units=claimed.units.times(min(quantity, claimed.units.quantity)))
                )
                quantity -= claimed.units.quantity
        return chosen

    def _judge(self, units: Units, terms: Terms) -> Claimed:
        # A parcel that only counts as delivered may still be lost, so it stays shipped as well.
        is_delivered = units.status == "shipped" and self._assumed_delivery(units) is not None
        has_the_status = units.status in terms.order_status or (
            is_delivered and "delivered" in terms.order_status
        )
        start = {
            "order": lambda: self._state.order.placed_at,
            "delivery": lambda: self._arrival(units),
            "last_delivery": lambda: self._last_arrival,
        }[terms.window_from]()
        days = (self._now - start).days
        return Claimed(units, terms, has_the_status, days, self._is_in_time(days, terms))

    def _is_in_time(self, days: int, terms: Terms) -> bool:
        if any(kind in self._evidence for kind in terms.window_waived_by):
            return True
        if terms.window_until is None:
            return terms.window_days is None or days <= terms.window_days
        today = self._now.astimezone(ZoneInfo(self._policy.accounting.time_zone)).date()
        return today <= terms.window_until or terms.window_days is None or days <= terms.window_days

    def _assumed_delivery(self, units: Units) -> datetime | None:
        days = self._policy.returns.assume_delivered_days
        if days is None or units.shipped_at is None or units.delivered_at or units.status != "shipped":
            return None
        arrival = units.shipped_at + timedelta(days=days)
        return arrival if arrival <= self._now else None

    def _arrival(self, units: Units) -> datetime:
        """With no date of delivery, the latest date that is known to come before it."""
        known = units.delivered_at or self._assumed_delivery(units) or units.shipped_at
        return known or self._state.order.placed_at

    @cached_property
    def _last_arrival(self) -> datetime:
        """While anything is still to come, the window has not begun."""
        state, arrivals = self._state, []
        for line in state.order.lines:
            is_awaited = state.left[line_part(line.line_id)].units > 0
            for units in state.whereabouts.of(line.line_id):
                if units.status == "delivered" or self._assumed_delivery(units):
                    arrivals.append(self._arrival(units))
                elif is_awaited and any(
                    each.status == units.status for each in state.units_left(line.line_id)
                ):
                    return self._now
        return max(arrivals, default=self._now)
