"""Recording an order, or news of it, from the shop."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain import events as e
from ledger.domain.draft import Draft
from ledger.domain.errors import BadInput
from ledger.domain.order import Order, ReportedRefund
from ledger.domain.outside import raise_if_overdrawn, record_outside
from ledger.domain.refund import Refund
from ledger.domain.state import OrderState

_FROZEN = ("customer_id", "currency", "discount", "shipping", "tax_included")
_FROZEN_PER_LINE = ("line_id", "quantity", "unit_price", "discount", "tax")


def record_order(
    state: OrderState | None,
    order: Order,
    reported: Sequence[ReportedRefund],
    contact: str | None,
    now: datetime,
) -> list[e.Event]:
    before = state or OrderState(order, contact)
    draft = Draft(before)
    if state is None or (state.order, state.contact) != (order, contact):
        if before.is_frozen:
            _check_frozen(before, order)
        draft.add([e.OrderRecorded(at=now, order=order, contact=contact)])
        if (before.order.parts, list(before.payments)) != (order.parts, list(draft.state.payments)):
            for outside in before.outside.values():
                draft.add(record_outside(draft.state, outside, now))
    for report in reported:
        draft.add(_record_report(draft.state, report, now))
    if state is None and not reported:
        return draft.events
    return draft.events + raise_if_overdrawn(before, draft.events, "the shop's update", now)


def _check_frozen(state: OrderState, new: Order) -> None:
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
        raise BadInput(f"{changed[0]}: cannot change, because the order already has a refund")
    used = {leg.plan.payment for refund in state.refunds.values() for leg in refund.legs}
    kept = {(payment.reference, payment.provider, payment.account) for payment in new.payments}
    for payment in old.payments:
        if payment.reference in used and (payment.reference, payment.provider, payment.account) not in kept:
            raise BadInput(
                f"payments: {payment.reference!r} has a refund, so only its captured amount can change"
            )


def _record_report(state: OrderState, report: ReportedRefund, now: datetime) -> list[e.Event]:
    reference = report.reference
    echo = state.echoes.get(reference)
    if (echo and _can_explain_a_report(state.refunds[echo.refund_id])) or reference in state.withdrawn:
        return []
    known = next((o for o in state.outside.values() if reference in (o.reported_as, o.seen_as)), None)
    if known is None and (own := _named_by(state, report) or _paid_alike(state, report)):
        return [e.RefundEchoed(at=now, refund_id=own.refund_id, reference=reference, amount=report.amount)]
    known = known or next(
        (
            o
            for o in state.outside.values()
            if not o.reported_as and o.amount == report.amount and report.payment in (None, o.payment)
        ),
        None,
    )
    outside = known or e.OutsideRefund(
        outside_id=f"shop:{reference}", amount=report.amount, made_at=report.at
    )
    stated: dict[str, object] = {"reported_as": reference, "items": report.items}
    if outside.seen_as is None:  # Otherwise the provider's figures stand.
        stated |= {"amount": report.amount, "payment": report.payment}
    restated = outside.model_copy(update=stated)
    return [] if restated == known else record_outside(state, restated, now)


def _named_by(state: OrderState, report: ReportedRefund) -> Refund | None:
    for refund in state.refunds.values():
        references = [leg.receipt.reference for leg in refund.legs if leg.receipt]
        named = report.reference in references or report.ledger_refund_id == refund.refund_id
        if named and _can_explain_a_report(refund):
            return refund
    return None


def _can_explain_a_report(refund: Refund) -> bool:
    """If it was released without a send, then the shop paid by other means, and that must count."""
    return any(leg.holds_money or leg.may_have_been_sent for leg in refund.legs)


def _paid_alike(state: OrderState, report: ReportedRefund) -> Refund | None:
    """A refund of the same amount that the ledger sent and the shop has not listed yet.

    Manual legs never match by amount. A wrong guess about a provider's payment is put right by the
    reading before each send, and nothing would put this one right.
    """
    for refund in state.refunds.values():
        sent = [
            leg for leg in refund.legs if not leg.is_manual and leg.may_have_been_sent and leg.holds_money
        ]
        listed = sum(echo.amount for echo in state.echoes.values() if echo.refund_id == refund.refund_id)
        amounts = [leg.plan.amount for leg in sent if report.payment in (None, leg.plan.payment)]
        # A shop may list each leg, or all of them as one sum.
        alike = report.amount in (*amounts, sum(amounts))
        if alike and listed + report.amount <= sum(leg.plan.amount for leg in sent):
            return refund
    return None
