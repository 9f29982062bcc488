"""Refunds made without the ledger. They are always recorded, even when they overdraw the order."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain import events as e
from ledger.domain import ids
from ledger.domain.evolve import evolve_all
from ledger.domain.money import fill, show
from ledger.domain.order import SURPLUS, line_part
from ledger.domain.pricing import everything_left, returning, scale
from ledger.domain.refund import Share
from ledger.domain.state import OrderState


def record_outside(state: OrderState, refund: e.OutsideRefund, now: datetime) -> list[e.Event]:
    """Work out which parts and payments the refund came from. One that is already known is restated."""
    others = state.without(refund.outside_id)
    placed = refund.model_copy(
        update={"shares": _shares(others, refund), "by_payment": _by_payment(others, refund)}
    )
    return [e.OutsideRefundRecorded(at=now, refund=placed)]


def discrepancy(state: OrderState, kind: str, about: str, detail: str, now: datetime) -> list[e.Event]:
    discrepancy_id = ids.derive("ex", state.order.order_id, kind, about)
    if discrepancy_id in state.discrepancies:
        return []
    return [e.DiscrepancyRaised(at=now, discrepancy_id=discrepancy_id, kind=kind, detail=detail)]


def raise_if_overdrawn(
    before: OrderState, events: Sequence[e.Event], cause: str, now: datetime
) -> list[e.Event]:
    after = evolve_all(before, events)
    overdraft = _overdraft(after)
    if overdraft <= _overdraft(before):
        return []
    excess = show(overdraft, after.order.currency)
    detail = f"After {cause}, refunds, holds and lost disputes pass what was paid by {excess}."
    return discrepancy(after, "overdrawn", f"{cause} {overdraft}", detail, now)


def _overdraft(state: OrderState) -> int:
    if not state.payments:
        return sum(refund.amount for refund in state.outside.values())
    by_payment = sum(max(0, -payment.left) for payment in state.payments.values())
    by_line = sum(max(0, -left.money) for part, left in state.left.items() if part != SURPLUS)
    return max(by_payment, by_line)


def _shares(state: OrderState, refund: e.OutsideRefund) -> tuple[Share, ...]:
    """The named items first, then whatever else has money left, and the rest as an overdraft."""
    named = [
        _named_share(state, line_part(item.line_id), item.quantity)
        for item in refund.items
        if line_part(item.line_id) in state.parts
    ]
    on_items = min(refund.amount, sum(share.amount for share in named))
    shares = scale(state, named, on_items)
    items_only = refund.model_copy(update={"shares": shares})
    state = evolve_all(state, [e.OutsideRefundRecorded(at=state.order.placed_at, refund=items_only)])
    rest = everything_left(state)
    spread = min(refund.amount - on_items, sum(share.amount for share in rest))
    excess = refund.amount - on_items - spread
    return (*shares, *scale(state, rest, spread), *([Share(part=SURPLUS, amount=excess)] if excess else []))


def _named_share(state: OrderState, name: str, units: int) -> Share:
    if units <= state.left[name].units:
        return returning(name, state.left[name], units)
    # The ledger holds these units too. Overdrawing the line stops that refund before it is sent.
    part = state.parts[name]
    units = min(units, part.units)
    return Share(part=name, units=units, amount=part.paid * units // part.units)


def _by_payment(state: OrderState, refund: e.OutsideRefund) -> tuple[tuple[str, int], ...]:
    if refund.payment in state.payments:
        return ((str(refund.payment), refund.amount),)
    amounts = fill(refund.amount, [payment.left for payment in state.payments.values()])
    if amounts:
        amounts[0] += refund.amount - sum(amounts)
    return tuple(
        (reference, amount) for reference, amount in zip(state.payments, amounts, strict=True) if amount
    )
