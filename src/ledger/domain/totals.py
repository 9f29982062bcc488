"""A shop that knows only the sum of an order's refunds. What nothing else explains is a remainder."""

from collections.abc import Iterator
from datetime import datetime

from ledger.domain import events as e
from ledger.domain.draft import Draft
from ledger.domain.echoes import echoed, listable
from ledger.domain.outside import record_outside
from ledger.domain.refund import Refund
from ledger.domain.state import OrderState


def record_total(state: OrderState, total: int, now: datetime) -> list[e.Event]:
    """Only growth is explained. Otherwise, after a refund of ours, an old export would seem to list it
    in place of the outside refund that it did list, and the order would have too much left.
    """
    if total == state.reported_total:
        return []
    draft = Draft(state)
    draft.add([e.RefundTotalReported(at=now, total=total)])
    if total < state.reported_total:  # The shop has heard that a refund of ours failed.
        draft.add(
            e.EchoWithdrawn(at=now, reference=echo.reference)
            for echo in state.echoes.values()
            if echo.in_total and not state.refunds[echo.refund_id].holds_money
        )
    growth = total - _explained(draft.state)
    candidates = list(_not_yet_in_the_total(draft.state, now))
    for amount, event in sorted(candidates, key=lambda each: (each[0] != growth, -each[0])):
        if amount <= growth:
            draft.add([event])
            growth -= amount
    if growth > 0:
        outside_id = f"total:{total}:{len(state.priced)}"
        remainder = e.OutsideRefund(outside_id=outside_id, amount=growth, made_at=now, in_total=True)
        draft.add(record_outside(draft.state, remainder, now))
    return draft.events


def remainders_since(state: OrderState, made_at: datetime | None) -> list[e.OutsideRefund]:
    """Those that could include a refund made at that time."""
    return [
        outside
        for outside in state.outside.values()
        if outside.is_remainder and (made_at is None or outside.made_at is None or made_at <= outside.made_at)
    ]


def take_from_remainders(
    state: OrderState, amount: int, made_at: datetime | None, now: datetime
) -> list[e.Event]:
    """A refund that was known only as part of a total has come to light."""
    draft = Draft(state)
    for remainder in remainders_since(state, made_at):
        if amount >= remainder.amount:
            draft.add([e.OutsideRefundWithdrawn(at=now, outside_id=remainder.outside_id)])
        elif amount > 0:
            smaller = remainder.model_copy(update={"amount": remainder.amount - amount})
            draft.add(record_outside(draft.state, smaller, now))
        amount -= remainder.amount
    return draft.events


def _explained(state: OrderState) -> int:
    theirs = sum(each.amount for each in state.outside.values() if each.reported_as or each.in_total)
    return theirs + sum(_listed(state, refund) for refund in state.refunds.values())


def _listed(state: OrderState, refund: Refund) -> int:
    """A list and a total tell of the same money."""
    return max(echoed(state, refund, in_total=True), echoed(state, refund, in_total=False))


def _not_yet_in_the_total(state: OrderState, now: datetime) -> Iterator[tuple[int, e.Event]]:
    """Each refund that the ledger has and the shop has not listed, with the event that says it now has."""
    for outside in state.outside.values():
        if not (outside.reported_as or outside.in_total or outside.via):
            restated = outside.model_copy(update={"in_total": True})
            yield outside.amount, e.OutsideRefundRecorded(at=now, refund=restated)
    for refund in state.refunds.values():
        legs = listable(refund, now)
        room = sum(leg.plan.amount for leg in legs) - _listed(state, refund)
        for leg in legs:
            reference, amount = f"total:{leg.plan.leg_id}", leg.plan.amount
            if amount <= room and reference not in state.echoes:
                room -= amount
                echo = e.RefundEchoed(at=now, refund_id=refund.refund_id, reference=reference, amount=amount)
                yield amount, echo.model_copy(update={"in_total": True, "by_amount": True, "guessed": True})
