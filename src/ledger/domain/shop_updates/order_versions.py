"""Recording an order, or news of it, from the shop."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import show
from ledger.domain.external_refunds.records import LONG_AGO
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.discrepancies import discrepancy, raise_if_overdrawn
from ledger.domain.order_stream.draft import Draft
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import MAX_CLOCK_LEAD, Order, line_part
from ledger.domain.orders.order_format import ReportedRefund
from ledger.domain.payments.doubts import settle
from ledger.domain.shop_updates.frozen_terms import frozen_change, with_old_terms
from ledger.domain.shop_updates.refund_list import is_empty, record_list


def record_order(
    state: OrderState | None,
    order: Order,
    reported: Sequence[ReportedRefund] | None,
    contact: str | None,
    now: datetime,
    *,
    updated_at: datetime | None = None,
    refunded_total: int | None = None,
    keep_terms: bool = False,
) -> list[e.Event]:
    """A change to frozen terms is refused. With `keep_terms`, for a sender that no person is watching,
    it is raised for finance and the rest of the news is recorded.
    """
    # A version dated far ahead would shut out every real one until then.
    if updated_at and updated_at > now + MAX_CLOCK_LEAD:
        raise BadInput(f"updated_at: {updated_at:%Y-%m-%d %H:%M} UTC is in the future")
    before = state or OrderState(order, contact)
    draft, empty_list = Draft(before), is_empty(reported, refunded_total)
    zero_total = refunded_total == 0 and not any(total.amount for total in before.external.totals)
    if is_older(state, updated_at):
        if order.currency != before.order.currency:
            return []
        if order.has_left and not before.goods_left:
            draft.add([e.DispatchNoticed(at=now)])
    else:
        if before.is_frozen and (change := frozen_change(before, order)):
            if not keep_terms or order.currency != before.order.currency:
                raise BadInput(change)
            draft.add(_report_change(before, order, change, now))
            order = with_old_terms(before.order, order)
        if state is None or (state.order, state.contact) != (order, contact):
            recorded = e.OrderRecorded(
                at=now,
                order=order,
                contact=contact,
                updated_at=updated_at,
                empty_list=empty_list,
                zero_total=zero_total,
            )
            draft.add([recorded])
        elif updated_at and updated_at != state.updated_at:
            draft.add(
                [
                    e.OrderConfirmed(
                        at=now, updated_at=updated_at, empty_list=empty_list, zero_total=zero_total
                    )
                ]
            )
    as_of = updated_at or draft.state.updated_at or LONG_AGO
    draft.add(record_list(draft.state.external, reported, refunded_total, as_of, updated_at, now))
    if not draft.events or (state is None and not draft.state.external.revision):
        return draft.events
    draft.add(settle(draft.state, now))
    draft.add(_shipped_after_a_refund(before, draft.state, now))
    return draft.events + raise_if_overdrawn(before, draft.events, "the shop's update", now)


def is_older(state: OrderState | None, updated_at: datetime | None) -> bool:
    """Shops give whole seconds, so of two versions with the same time the later to arrive counts."""
    return bool(state and state.updated_at and updated_at and updated_at < state.updated_at)


def _shipped_after_a_refund(before: OrderState, state: OrderState, now: datetime) -> list[e.Event]:
    for refund in state.refunds.values():
        was_paid = any(leg.holds_money and (leg.may_have_been_sent or leg.requested) for leg in refund.legs)
        if was_paid and _has_been_sent_since(before, state, refund):
            detail = f"Goods were shipped after {refund.refund_id} had refunded them as not yet sent."
            return discrepancy(state, "shipped_after_refund", refund.refund_id, detail, now)
    return []


def _has_been_sent_since(before: OrderState, state: OrderState, refund: Refund) -> bool:
    """Whether the shop has sent more than the customer still pays for."""
    if not state.order.shipments:
        return (
            state.goods_left and not before.goods_left and not any(left.units for left in state.left.values())
        )
    for item in refund.request.items:
        sent, line = state.whereabouts.sent(item.line_id), state.order.lines_by_id.get(item.line_id)
        if line and sent > before.whereabouts.sent(item.line_id):
            unsent = before.left[line_part(item.line_id)].units - sum(
                units.quantity for units in before.units_left(item.line_id) if units.have_left
            )
            if sent - before.whereabouts.sent(item.line_id) > max(unsent, 0):
                return True
    return False


def _report_change(state: OrderState, new: Order, change: str, now: datetime) -> list[e.Event]:
    was, total = show(state.order.total, new.currency), show(new.total, new.currency)
    detail = f"The shop changed the order ({change}). Its total there is {total}, and stays {was} here."
    return discrepancy(state, "order_changed", f"{change} {new.total}", detail, now)
