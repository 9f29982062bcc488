"""What each event means for the books: a change in what is owed to customers, or in what was paid."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from ledger.domain import events as e
from ledger.domain.invariants import evolve_checked
from ledger.domain.provider import MANUAL, STRIPE
from ledger.domain.refund import Breakdown, Leg, Refund
from ledger.domain.state import OrderState

# Starts the `provider` of what was paid by another method, so that it is never taken for cash.
CREDIT = "credit:"
_APPROVED = ("approved", "awaiting_return")
_NOTHING = Breakdown(0, 0, 0)


class Booking(NamedTuple):
    """`approved` and `released` move the liability against net, tax and shipping, which sum to `amount`.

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
    happened_at: datetime
    recorded_at: datetime


def evolve_and_book(
    state: OrderState | None, events: Iterable[e.Event], version: int = 0
) -> tuple[OrderState | None, list[Booking]]:
    """`version` is that of the last event already in `state`."""
    bookings: list[Booking] = []
    for number, event in enumerate(events, start=version + 1):
        before, state = state, evolve_checked(state, event)
        if before and isinstance(event, e.RefundEvent) and event.refund_id in before.refunds:
            bookings += _book(state, before.refunds[event.refund_id], event, number)
    return state, bookings


def _book(state: OrderState, old: Refund, event: e.RefundEvent, version: int) -> Iterator[Booking]:
    """Booking the difference between two positions keeps the books right for any event, odd ones included."""
    order, new = state.order, state.refunds[event.refund_id]
    if _basis(old) == _basis(new):
        return
    at, place = _happened_at(old, new, event), (order.order_id, version)
    change = Breakdown(*(now - was for now, was in zip(_approved(new), _approved(old), strict=True)))
    if any(change):
        amount = sum(change)
        yield Booking(
            *place,
            "",
            new.refund_id,
            "approved" if amount >= 0 else "released",
            order.currency,
            amount,
            *change[:3],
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
                *_NOTHING[:3],
                at,
                event.at,
            )


def _basis(refund: Refund) -> object:
    """All that its position in the books depends on. Most events change none of it."""
    if refund.stage not in _APPROVED and not any(leg.status == "succeeded" for leg in refund.legs):
        return None
    legs = [(leg.plan, leg.is_open, leg.status == "succeeded") for leg in refund.legs]
    return refund.stage, refund.closed, refund.paid_elsewhere, refund.shares, legs


def _approved(refund: Refund) -> Breakdown:
    """All that was paid, and all that is approved and still to pay. A failed leg is still owed."""
    if refund.stage not in _APPROVED:
        return _NOTHING
    legs = [*(leg for leg in refund.legs if leg.holds_money), *refund.owed_legs]
    return Breakdown.of(tuple(share for leg in legs for share in refund.shares_of(leg.plan)))


def _paid(state: OrderState, refund: Refund) -> Counter[str]:
    paid: Counter[str] = Counter()
    for leg in refund.legs:
        if leg.status == "succeeded":
            paid[_cash_account(state, leg)] += leg.plan.amount
    return paid


def _cash_account(state: OrderState, leg: Leg) -> str:
    """A gift card that a person credits is a gift card. A Stripe payment refunded by hand is `manual`."""
    method = state.method_of(leg.plan)
    if leg.plan.to:
        return CREDIT + method
    return MANUAL if leg.is_manual and method == STRIPE else method


def _happened_at(old: Refund, new: Refund, event: e.RefundEvent) -> datetime:
    if isinstance(event, e.RefundExecuted):
        # The provider's time is in whole seconds, and must not come before the approval.
        return max(new.leg(event.leg_id).changed_at or event.at, old.stage_since)
    return event.at
