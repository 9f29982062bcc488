"""What each event means for the books: a change in what is owed to customers, or in what was paid."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.invariants import evolve_checked
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.shares import Breakdown
from ledger.domain.projections import cash_accounts
from ledger.domain.projections.external_bookings import ExternalBooking, book_external

_APPROVED = ("approved", "awaiting_return")


class _Approved(NamedTuple):
    """`net` is the goods' whole value before tax, of which the shop keeps `fees`. `tax` is what goes back."""

    net: int = 0
    tax: int = 0
    shipping: int = 0
    overpaid: int = 0
    fees: int = 0

    @property
    def owed(self) -> int:
        return self.net + self.tax + self.shipping + self.overpaid - self.fees


_NOTHING = _Approved()


class Booking(NamedTuple):
    """`approved` and `released` move the liability against four parts, which less `fees` sum to `amount`.

    `paid` and `reversed` move it against a provider's cash. Releases and reversals are negative.
    """

    order_id: str
    version: int
    provider: str
    refund_id: str
    kind: Literal["approved", "released", "paid", "reversed"]
    currency: str
    amount: int
    net: int
    tax: int
    shipping: int
    overpaid: int
    fees: int
    happened_at: datetime
    recorded_at: datetime


class Booked(NamedTuple):
    state: OrderState | None
    ours: list[Booking]
    external: list[ExternalBooking]


def evolve_and_book(
    state: OrderState | None,
    events: Iterable[e.Event],
    version: int = 0,
    evolve: Callable[[OrderState | None, e.Event], OrderState] = evolve_checked,
) -> Booked:
    """`version` is that of the last event already in `state`."""
    ours: list[Booking] = []
    external: list[ExternalBooking] = []
    for number, event in enumerate(events, start=version + 1):
        before, state = state, evolve(state, event)
        if before is None:
            continue
        at = event.at
        if isinstance(event, e.RefundEvent) and event.refund_id in before.refunds:
            old = before.refunds[event.refund_id]
            at = _happened_at(old, state.refunds[event.refund_id], event)
            ours += _book(state, old, event, number, at)
        external += book_external(before, state, event, number, at)
    return Booked(state, ours, external)


def _book(
    state: OrderState, old: Refund, event: e.RefundEvent, version: int, at: datetime
) -> Iterator[Booking]:
    """Booking the difference between two positions keeps the books right for any event, odd ones included."""
    order, new = state.order, state.refunds[event.refund_id]
    # Releases that recorded no terms booked a method called `replacement` like any other, and so it stays.
    if (new.is_replacement and new.terms) or _basis(old) == _basis(new):
        return
    place = (order.order_id, version)
    change = _Approved(*(now - was for now, was in zip(_approved(new), _approved(old), strict=True)))
    if any(change):
        amount = change.owed
        yield Booking(
            *place,
            "",
            new.refund_id,
            "approved" if amount >= 0 else "released",
            order.currency,
            amount,
            *change,
            at,
            event.at,
        )
    paid = _paid(state, new)
    paid.subtract(_paid(state, old))
    for provider, amount in paid.items():
        if amount:
            yield Booking(
                *place,
                provider,
                new.refund_id,
                "paid" if amount > 0 else "reversed",
                order.currency,
                amount,
                *_NOTHING,
                at,
                event.at,
            )


def _basis(refund: Refund) -> object:
    """All that its position in the books depends on. Most events change none of it."""
    if refund.stage not in _APPROVED and not any(leg.status == "succeeded" for leg in refund.legs):
        return None
    legs = [(leg.plan, leg.is_open, leg.status == "succeeded") for leg in refund.legs]
    return refund.stage, refund.closed, refund.paid_elsewhere, refund.shares, legs


def _approved(refund: Refund) -> _Approved:
    """All that was paid, and all that is approved and still to pay. A failed leg is still owed.

    The fees belong to no leg. They stand for as long as any of the refund does.
    """
    legs = [*(leg for leg in refund.legs if leg.holds_money), *refund.owed_legs]
    if refund.stage not in _APPROVED or not legs:
        return _NOTHING
    refunded = Breakdown.of(tuple(share for leg in legs for share in refund.shares_of(leg.plan)))
    fees = sum(share.fees - share.fee_tax for share in refund.shares)
    return _Approved(refunded.net + fees, refunded.tax, refunded.shipping, refunded.overpaid, fees)


def _paid(state: OrderState, refund: Refund) -> Counter[str]:
    paid: Counter[str] = Counter()
    for leg in refund.legs:
        if leg.status == "succeeded":
            paid[cash_accounts.of_leg(state, leg)] += leg.plan.amount
    return paid


def _happened_at(old: Refund, new: Refund, event: e.RefundEvent) -> datetime:
    if isinstance(event, e.RefundExecuted):
        # The provider's time is in whole seconds, and must not come before the approval.
        return max(new.leg(event.leg_id).changed_at or event.at, old.stage_since)
    return event.at
