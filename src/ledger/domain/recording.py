"""Recording an order, or news of it, from the shop."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from ledger.domain import events as e
from ledger.domain.draft import Draft
from ledger.domain.errors import BadInput
from ledger.domain.money import show
from ledger.domain.order import Order, ReportedRefund
from ledger.domain.outside import discrepancy, raise_if_overdrawn, record_outside
from ledger.domain.reporting import is_heard, record_reports
from ledger.domain.state import OrderState
from ledger.domain.totals import record_total

# A version dated far ahead would shut out every real one until then.
MAX_CLOCK_LEAD = timedelta(days=1)
_FROZEN = ("customer_id", "currency", "discount", "shipping", "tax_included")
_FROZEN_PER_LINE = ("line_id", "quantity", "unit_price", "discount", "tax")


def record_order(
    state: OrderState | None,
    order: Order,
    reported: Sequence[ReportedRefund],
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
    if updated_at and updated_at > now + MAX_CLOCK_LEAD:
        raise BadInput(f"updated_at: {updated_at:%Y-%m-%d %H:%M} UTC is in the future")
    before = state or OrderState(order, contact)
    draft = Draft(before)
    if is_older(state, updated_at):
        # Money that left is a fact, however late the news of it comes.
        if order.currency != before.order.currency:
            return []
        reported = [report for report in reported if not is_heard(before, report)]
        refunded_total = max(refunded_total or 0, before.reported_total)
    elif state is None:
        draft.add([e.OrderRecorded(at=now, order=order, contact=contact, updated_at=updated_at)])
    else:
        if state.is_frozen and (change := _frozen_change(state, order)):
            if not keep_terms or order.currency != state.order.currency:
                raise BadInput(change)
            draft.add(_report_change(state, order, change, now))
            order = _with_old_terms(state.order, order)
        draft.add(_update(state, order, contact, updated_at, now))
    draft.add(record_reports(draft.state, reported, now))
    if refunded_total is not None:
        draft.add(record_total(draft.state, refunded_total, now))
    if state is None and not draft.state.outside:
        return draft.events
    return draft.events + raise_if_overdrawn(before, draft.events, "the shop's update", now)


def is_older(state: OrderState | None, updated_at: datetime | None) -> bool:
    """Shops give whole seconds, so of two versions with the same time the later to arrive counts."""
    return bool(state and state.updated_at and updated_at and updated_at < state.updated_at)


def _update(
    state: OrderState, order: Order, contact: str | None, updated_at: datetime | None, now: datetime
) -> list[e.Event]:
    if (state.order, state.contact) == (order, contact):
        if updated_at is None or updated_at == state.updated_at:
            return []
        return [e.OrderConfirmed(at=now, updated_at=updated_at)]
    draft = Draft(state)
    draft.add([e.OrderRecorded(at=now, order=order, contact=contact, updated_at=updated_at)])
    if (state.order.parts, list(state.payments)) != (order.parts, list(draft.state.payments)):
        for outside in state.outside.values():
            draft.add(record_outside(draft.state, outside, now))
    return draft.events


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
