"""What a reading of the provider adds to the ledger. Readings may overlap, repeat and arrive late."""

from dataclasses import replace
from datetime import datetime

from ledger.domain import events as e
from ledger.domain.administration import Context
from ledger.domain.draft import Draft
from ledger.domain.outside import discrepancy, raise_if_overdrawn, record_outside
from ledger.domain.provider import STRIPE, Reading, Receipt
from ledger.domain.recognising import (
    came_back,
    has_reference,
    is_in_a_total,
    method_read,
    told_by_the_shop,
    would_show,
)
from ledger.domain.refund import Finding, Leg, Refund
from ledger.domain.state import OrderState
from ledger.domain.totals import take_from_remainders


def record_reading(
    state: OrderState, reading: Reading, started_at: datetime, context: Context
) -> list[e.Event]:
    now, draft = context.now, Draft(state)
    if reading.payment not in state.payments:
        return []
    if reading.currency != state.order.currency:
        return _wrong_payment(state, reading, now)
    known = state.captures.get(reading.payment, state.payments[reading.payment].captured)
    if reading.captured is not None and reading.captured != known:
        draft.add([e.CaptureObserved(at=now, payment=reading.payment, captured=reading.captured)])
    draft.add(
        e.DisputeObserved(at=now, dispute=dispute)
        for dispute in reading.disputes
        if dispute != state.disputes.get(dispute.dispute_id)
    )
    if reading.fraud_warning and reading.payment not in state.fraud_warnings:
        draft.add([e.FraudWarningObserved(at=now, payment=reading.payment)])
    # Failures first: the money that they release may be what a later refund took.
    for receipt in sorted(reading.refunds, key=lambda receipt: not receipt.failed):
        if match := _leg_paid_by(draft.state, reading, receipt):
            refund, leg = match
            if method_read(state, reading) != STRIPE and _failed_before(leg, started_at):
                # A shop's code may try a failed payout again, though it must not. That money has left.
                leg = leg if receipt.failed else replace(leg, receipt=None)
            draft.add(record_receipt(draft.state, refund, leg, receipt, now))
        else:
            draft.add(_not_ours(draft.state, reading, receipt, started_at, context))
    draft.add(_crossed_sends(state, draft.state, reading, now))
    draft.add(_confirm_unpaid(draft.state, reading, started_at, now))
    if not draft.events:
        return []
    overdrawn = raise_if_overdrawn(state, draft.events, f"reading {reading.payment}", now)
    return [e.PaymentRead(at=now, payment=reading.payment, via=reading.via), *draft.events, *overdrawn]


def record_receipt(
    state: OrderState, refund: Refund, leg: Leg, receipt: Receipt, now: datetime
) -> list[e.Event]:
    refund_id, leg_id, known = refund.refund_id, leg.plan.leg_id, leg.receipt
    if known is not None and _is_stale(receipt, known):
        return []
    if known is not None and known.status == receipt.status:
        return [e.ReceiptUpdated(at=now, refund_id=refund_id, leg_id=leg_id, receipt=receipt)]
    # The ledger may have heard of this refund before it knew which leg it pays.
    events: list[e.Event] = [
        e.OutsideRefundWithdrawn(at=now, outside_id=outside.outside_id, paid_leg=leg_id)
        for outside in state.outside.values()
        if has_reference(state, outside, state.method_of(leg.plan), receipt)
        or (
            not receipt.failed
            and not outside.seen_as
            and (outside.instead_of, outside.amount) == (refund_id, receipt.amount)
        )
    ]
    if receipt.failed:
        kind = e.RefundReversed if leg.status == "succeeded" else e.RefundFailed
        code = receipt.status_reason or receipt.status
        events.append(kind(at=now, refund_id=refund_id, leg_id=leg_id, code=code, receipt=receipt))
    else:
        progress = e.RefundExecuted if receipt.status == "succeeded" else e.RefundPending
        events.append(progress(at=now, refund_id=refund_id, leg_id=leg_id, receipt=receipt))
    return events + _surprises(state, refund, leg, receipt, now)


def _surprises(state: OrderState, refund: Refund, leg: Leg, receipt: Receipt, now: datetime) -> list[e.Event]:
    events: list[e.Event] = []
    leg_id = leg.plan.leg_id
    if receipt.amount != leg.plan.amount:
        detail = f"{receipt.reference} is for {receipt.amount} minor units, not {leg.plan.amount}."
        events += discrepancy(state, "different_amount", leg_id, detail, now)
    if not leg.holds_money and not receipt.failed:
        detail = f"{leg_id} was paid as {receipt.reference} after its money had been released."
        events += discrepancy(state, "late_success", leg_id, detail, now)
    if leg.holds_money and refund.stage != "approved":
        detail = f"{leg_id} was sent as {receipt.reference} while the refund was {refund.stage}."
        events += discrepancy(state, "approval_missing", leg_id, detail, now)
        # Nothing shows that the other legs were approved, so they go to a person as owed.
        events += [
            e.RefundFailed(
                at=now, refund_id=refund.refund_id, leg_id=other.plan.leg_id, code="approval_missing"
            )
            for other in refund.legs
            if other.is_open and other is not leg
        ]
    return events


def _is_stale(receipt: Receipt, known: Receipt) -> bool:
    """Nothing leaves a failure, and a paid refund goes back only by failing or by needing action."""
    if known.by_hand and not receipt.by_hand:
        return False  # The provider's word replaces a person's.
    return (
        receipt == known
        or (known.failed and not receipt.failed)
        or (known.status == "succeeded" and receipt.status == "pending")
    )


def _failed_before(leg: Leg, moment: datetime) -> bool:
    return bool(leg.receipt and leg.receipt.failed and leg.changed_at and leg.changed_at < moment)


def _leg_paid_by(state: OrderState, reading: Reading, receipt: Receipt) -> tuple[Refund, Leg] | None:
    legs = [(refund, leg) for refund in state.refunds.values() for leg in refund.legs]
    method = method_read(state, reading)
    for refund, leg in legs:
        # Metadata can be edited at the provider, so a reference that is known counts first.
        same_reference = leg.receipt is not None and leg.receipt.reference == receipt.reference
        # A person may have paid any leg in Stripe's dashboard.
        if same_reference and method in (STRIPE, state.method_of(leg.plan)):
            return refund, leg
    for refund, leg in legs:
        named = (leg.plan.leg_id, leg.plan.amount) == (receipt.leg_id, receipt.amount)
        if leg.receipt is None and named and would_show(reading, leg):
            return refund, leg
    return None


def _not_ours(
    state: OrderState, reading: Reading, receipt: Receipt, started_at: datetime, context: Context
) -> list[e.Event]:
    now, payment, reference = context.now, reading.payment, receipt.reference
    if receipt.ledger_id == context.admin.ledger_id and receipt.order_id not in (None, state.order.order_id):
        return []  # One payment covers several orders, and this refund is another's.
    method = method_read(state, reading)
    known = next((o for o in state.outside.values() if has_reference(state, o, method, receipt)), None)
    if receipt.failed:
        return (
            [e.OutsideRefundWithdrawn(at=now, outside_id=known.outside_id, receipt=receipt)] if known else []
        )
    if known and known.receipt and not _is_stale(receipt, known.receipt):
        return [e.OutsideReceiptUpdated(at=now, outside_id=known.outside_id, receipt=receipt)]
    if came_back(state, method, receipt, started_at) or (known and known.seen_as):
        return []
    draft, name = Draft(state), reference if method == STRIPE else f"{method}:{reference}"
    outside = e.OutsideRefund(outside_id=f"provider:{name}", amount=0, made_at=receipt.created_at)
    if told := known or told_by_the_shop(state, reading, receipt):
        outside = told
    elif is_in_a_total(state, reading, receipt):
        draft.add(take_from_remainders(state, receipt.amount, receipt.created_at, now))
        outside = outside.model_copy(update={"in_total": True})
    unrecognised = receipt.ledger_id == context.admin.ledger_id
    seen = {"seen_as": reference, "payment": payment, "amount": receipt.amount, "unrecognised": unrecognised}
    events = draft.events + record_outside(
        draft.state, outside.model_copy(update=seen | {"receipt": receipt, "via": reading.via}), now
    )
    if unrecognised:
        detail = f"{reference} carries this ledger's metadata, and the ledger has no record of sending it."
        events += discrepancy(state, "unrecognised_refund", name, detail, now)
        events += _recall_unsent(state, Finding(code="unrecognised_refund", kind="risk", detail=detail), now)
    return events


def _recall_unsent(state: OrderState, finding: Finding, now: datetime) -> list[e.Event]:
    """Any refund of this order may be that one, asked for again. None is sent until a person looks."""
    events: list[e.Event] = []
    for refund in state.refunds.values():
        refund_id, open_legs = (
            refund.refund_id,
            [leg for leg in refund.legs if leg.is_open and leg.receipt is None],
        )
        if not open_legs:
            continue
        if len(open_legs) == len(refund.legs) and not any(leg.claims for leg in open_legs):
            events.append(e.RefundRecalled(at=now, refund_id=refund_id, finding=finding))
            continue
        for leg in open_legs:
            if leg.claims and not leg.halted:
                events.append(
                    e.PayoutHalted(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code=finding.code)
                )
            elif leg.status == "held":
                events.append(
                    e.RefundFailed(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code=finding.code)
                )
    return events


def _crossed_sends(before: OrderState, state: OrderState, reading: Reading, now: datetime) -> list[e.Event]:
    """Staff may have refunded the same thing by hand, too late for the reading before our send to see it."""
    positions = {receipt.reference: position for position, receipt in enumerate(reading.refunds)}
    sent = [
        leg
        for refund in state.refunds.values()
        for leg in refund.legs
        if leg.plan.payment == reading.payment and leg.claims and leg.holds_money
    ]

    def came_before(theirs: Receipt, leg: Leg) -> bool:
        if leg.receipt is None:
            return True
        if would_show(reading, leg):
            return positions[theirs.reference] < positions.get(leg.receipt.reference, -1)
        # Another method paid the leg, so only the clocks can say.
        sent_at = leg.receipt.created_at or leg.changed_at
        return bool(theirs.created_at and sent_at and theirs.created_at <= sent_at)

    events: list[e.Event] = []
    for outside in state.outside.values():
        is_news = outside.outside_id not in before.outside and not (outside.unrecognised or outside.in_total)
        if is_news and outside.receipt and any(came_before(outside.receipt, leg) for leg in sent):
            detail = f"{outside.seen_as} was made elsewhere while the ledger was sending a refund of its own."
            events += discrepancy(state, "possible_duplicate", outside.outside_id, detail, now)
    return events


def _confirm_unpaid(
    state: OrderState, reading: Reading, started_at: datetime, now: datetime
) -> list[e.Event]:
    return [
        e.RefundFailed(at=now, refund_id=refund.refund_id, leg_id=leg.plan.leg_id, code="called_unpaid")
        for refund in state.refunds.values()
        for leg in refund.legs
        if would_show(reading, leg)
        and leg.status == "unknown"
        and leg.called_unpaid_at is not None
        and leg.called_unpaid_at <= started_at
    ]


def _wrong_payment(state: OrderState, reading: Reading, now: datetime) -> list[e.Event]:
    """A wrong API key looks the same as a wrong reference, so a leg that was ever claimed stays held."""
    code = "currency_mismatch" if reading.currency else "payment_not_found"
    events: list[e.Event] = []
    for refund in state.refunds.values():
        for leg in refund.legs:
            if (
                refund.stage == "approved"
                and leg.plan.payment == reading.payment
                and leg.status == "held"
                and not leg.is_manual
            ):
                events.append(
                    e.RefundFailed(at=now, refund_id=refund.refund_id, leg_id=leg.plan.leg_id, code=code)
                )
    return events
