"""What each event means for a provider's cash, beyond the refunds that the ledger booked against it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from ledger.domain.external_refunds.records import ExternalRecords, ExternalRefund
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Leg
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.projections import cash_accounts

Kind = Literal["made_elsewhere", "came_back", "dispute", "traced"]
# A provider takes the money when a dispute opens, and gives it back if the shop wins.
_TAKEN = ("open", "lost")


class ExternalBooking(NamedTuple):
    """`amount` left the provider, or returned to it if it is negative. `reference` is the provider's.

    A `traced` one is a payout that was recorded by hand against `booked_to`, and that the provider made.
    """

    order_id: str
    version: int
    provider: str
    reference: str
    kind: Kind
    booked_to: str
    currency: str
    amount: int
    happened_at: datetime
    recorded_at: datetime


class _Line(NamedTuple):
    provider: str
    reference: str
    kind: Kind
    booked_to: str = ""


class _Sum(NamedTuple):
    amount: int = 0
    made_at: datetime | None = None


def book_external(
    before: OrderState, after: OrderState, event: e.Event, version: int, happened_at: datetime
) -> Iterator[ExternalBooking]:
    """As for our own refunds, a booking is the difference between two positions.

    So a refund that turns out to be a leg's is taken off here by the event that books the leg.
    """
    # A corrected order may name another provider, and that moves nobody's money.
    if isinstance(event, e.OrderRecorded):
        return
    old, new = (dict(_position(state, event, before.external)) for state in (before, after))
    for line in old | new:
        if change := new.get(line, _Sum()).amount - old.get(line, _Sum()).amount:
            made_at = None if line in old else new[line].made_at
            at = min(made_at or happened_at, event.at)
            order = after.order
            yield ExternalBooking(order.order_id, version, *line, order.currency, change, at, event.at)


def _position(state: OrderState, event: e.Event, known: ExternalRecords) -> Iterator[tuple[_Line, _Sum]]:
    """Only a refund that was not `known` has the provider's date. Later news is dated when it came."""
    in_money = (refund for refund in state.refunds.values() if not refund.is_replacement)
    legs = [leg for refund in in_money for leg in refund.legs if leg.receipt]
    for seen in _refunds_concerned(state, event):
        if seen.method != REPLACEMENT and not any(state.is_receipt_of(leg, seen) for leg in legs):
            provider, receipt = cash_accounts.of_external(state, seen), seen.receipt
            made_at = None if seen.key in known.refunds else receipt.created_at
            yield _Line(provider, receipt.reference, "made_elsewhere"), _Sum(receipt.amount, made_at)
            if receipt.failed:
                yield _Line(provider, receipt.reference, "came_back"), _Sum(-receipt.amount, made_at)
    for leg in legs:
        yield from _traced(state, leg, known)
    for dispute in state.disputes.values():
        if state.status_of(dispute) in _TAKEN:
            provider = cash_accounts.of_payment(state, dispute.payment)
            yield _Line(provider, dispute.dispute_id, "dispute"), _Sum(dispute.amount)


def _refunds_concerned(state: OrderState, event: e.Event) -> list[ExternalRefund]:
    """A reading may bring a thousand refunds, each in an event of its own, while the order is locked."""
    refunds = state.external.refunds
    if isinstance(event, e.ExternalRefundObserved):
        return [refunds[event.refund.key]] if event.refund.key in refunds else []
    return list(refunds.values())


def _traced(state: OrderState, leg: Leg, known: ExternalRecords) -> Iterator[tuple[_Line, _Sum]]:
    if leg.status != "succeeded" or leg.receipt is None:
        return
    seen = next((each for each in state.external.refunds.values() if state.is_receipt_of(leg, each)), None)
    if leg.receipt.by_hand and (seen is None or seen.receipt.failed):
        return
    provider = cash_accounts.of_external(state, seen) if seen else cash_accounts.of_method(state, leg.plan)
    booked_to = cash_accounts.of_leg(state, leg)
    if provider != booked_to:
        line = _Line(provider, leg.receipt.reference, "traced", booked_to)
        was_known = seen is not None and seen.key in known.refunds
        yield line, _Sum(leg.plan.amount, None if was_known else leg.receipt.created_at)
