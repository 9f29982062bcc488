"""Recording an order, or news of it, from the shop."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import show
from ledger.domain.external_refunds.records import LONG_AGO
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.discrepancies import discrepancy, raise_if_overdrawn
from ledger.domain.order_stream.draft import Draft
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import MAX_CLOCK_LEAD, Order
from ledger.domain.orders.order_format import ReportedRefund
from ledger.domain.payments.doubts import settle
from ledger.domain.shop_updates.refund_list import is_empty, record_list

_FROZEN = ("customer_id", "currency", "discount", "shipping", "tax_included")
_FROZEN_PER_LINE = ("line_id", "quantity", "unit_price", "discount", "tax")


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
        if before.is_frozen and (change := _frozen_change(before, order)):
            if not keep_terms or order.currency != before.order.currency:
                raise BadInput(change)
            draft.add(_report_change(before, order, change, now))
            order = _with_old_terms(before.order, order)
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
    if before.goods_left or not state.goods_left or any(left.units for left in state.left.values()):
        return []
    for refund in state.refunds.values():
        if any(leg.holds_money and (leg.may_have_been_sent or leg.requested) for leg in refund.legs):
            detail = f"The order was shipped after {refund.refund_id} had refunded it as not yet sent."
            return discrepancy(state, "shipped_after_refund", "", detail, now)
    return []


def _frozen_change(state: OrderState, new: Order) -> str | None:
    old = state.order
    changed = [name for name in _FROZEN if getattr(old, name) != getattr(new, name)]
    if len(old.lines) != len(new.lines):
        changed.append("lines")
    else:
        for index, (was, line) in enumerate(zip(old.lines, new.lines, strict=True)):
            changed += [
                f"lines.{index}.{name}"
                for name in _FROZEN_PER_LINE
                if getattr(was, name) != getattr(line, name)
            ]
    if changed:
        return f"{changed[0]}: cannot change, because the order already has a refund"
    used = {leg.plan.payment for refund in state.refunds.values() for leg in refund.legs}
    kept = {(payment.reference, payment.provider, payment.account) for payment in new.payments}
    for payment in old.payments:
        if payment.reference in used and (payment.reference, payment.provider, payment.account) not in kept:
            return f"payments: {payment.reference!r} has a refund, so only its captured amount can change"
    return None


def _report_change(state: OrderState, new: Order, change: str, now: datetime) -> list[e.Event]:
    was, total = show(state.order.total, new.currency), show(new.total, new.currency)
    detail = f"The shop changed the order ({change}). Its total there is {total}, and stays {was} here."
    return discrepancy(state, "order_changed", f"{change} {new.total}", detail, now)


def _with_old_terms(old: Order, new: Order) -> Order:
    """A capture may still fall. One that rose would pay for things that the old terms do not have."""
    captured = {payment.reference: payment.captured for payment in new.payments}
    payments = tuple(
        payment.model_copy(
            update={"captured": min(payment.captured, captured.get(payment.reference, payment.captured))}
        )
        for payment in old.payments
    )
    terms = {name: getattr(old, name) for name in (*_FROZEN, "lines")} | {"payments": payments}
    return Order(**{name: getattr(new, name) for name in Order.model_fields} | terms)
