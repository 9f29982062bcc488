"""What a reading of the provider adds to the ledger. Readings may overlap, repeat and arrive late."""

from dataclasses import replace
from datetime import datetime

from ledger.domain.common.money import show
from ledger.domain.external_refunds.records import ExternalRefund
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.discrepancies import discrepancy, raise_if_overdrawn
from ledger.domain.order_stream.draft import Draft
from ledger.domain.order_stream.refund import Finding, Leg, Refund
from ledger.domain.order_stream.state import OrderState, dispute_key
from ledger.domain.orders.provider import Dispute, PaymentSnapshot, ProviderRefund
from ledger.domain.payments.doubts import settle
from ledger.domain.payments.recall import hold_for_a_person
from ledger.domain.streams.administration import Context


def record_snapshot(
    state: OrderState, snapshot: PaymentSnapshot, started_at: datetime, context: Context
) -> list[e.Event]:
    now, draft = context.now, Draft(state)
    if snapshot.payment not in state.payments:
        return []
    if snapshot.currency != state.order.currency:
        return _wrong_payment(state, snapshot, now)
    payment = state.payment(snapshot.payment)
    known = state.captures.get(payment.reference, None if payment.capture_unconfirmed else payment.captured)
    if snapshot.captured is not None and snapshot.captured != known:
        draft.add([e.CaptureObserved(at=now, payment=snapshot.payment, captured=snapshot.captured)])
    for dispute in snapshot.disputes:
        if dispute != state.disputes.get(dispute.dispute_id):
            draft.add(_record_dispute(state, dispute, now))
    if snapshot.fraud_warning and snapshot.payment not in state.fraud_warnings:
        draft.add([e.FraudWarningObserved(at=now, payment=snapshot.payment)])
    # Failures first: the money that they release may be what a later refund took.
    for receipt in sorted(snapshot.refunds, key=lambda receipt: not receipt.failed):
        seen = ExternalRefund(
            method=snapshot.via or payment.provider,
            payment=snapshot.payment,
            receipt=receipt,
            global_id=snapshot.traits.global_ids,
            unrecognised=receipt.ledger_id == context.admin.ledger_id and not receipt.failed,
        )
        if match := _leg_paid_by(draft.state, snapshot, seen):
            refund, leg = match
            failed_at = leg.changed_at if leg.receipt and leg.receipt.failed else None
            if _is_paid_after_all(snapshot, receipt, failed_at, started_at):
                leg = replace(leg, receipt=None)
            draft.add(record_receipt(draft.state, refund, leg, receipt, now))
        elif not _is_another_orders(state, receipt, context):
            draft.add(_made_elsewhere(draft.state, snapshot, seen, started_at, now))
    draft.add(_crossed_sends(state, draft.state, snapshot, now))
    draft.add(_confirm_unpaid(draft.state, snapshot, started_at, now))
    if not draft.events:
        return []
    draft.add(settle(draft.state, now))
    overdrawn = raise_if_overdrawn(state, draft.events, f"reading {snapshot.payment}", now)
    return [e.PaymentRead(at=now, payment=snapshot.payment, via=snapshot.via), *draft.events, *overdrawn]


def record_receipt(
    state: OrderState, refund: Refund, leg: Leg, receipt: ProviderRefund, now: datetime
) -> list[e.Event]:
    refund_id, leg_id, known = refund.refund_id, leg.plan.leg_id, leg.receipt
    if known is not None and _is_stale(receipt, known):
        return []
    if known is not None and known.status == receipt.status:
        return [e.ReceiptUpdated(at=now, refund_id=refund_id, leg_id=leg_id, receipt=receipt)]
    events: list[e.Event] = []
    if receipt.failed:
        kind = e.RefundReversed if leg.status == "succeeded" else e.RefundFailed
        code = receipt.status_reason or receipt.status
        events.append(kind(at=now, refund_id=refund_id, leg_id=leg_id, code=code, receipt=receipt))
    else:
        progress = e.RefundExecuted if receipt.status == "succeeded" else e.RefundPending
        events.append(progress(at=now, refund_id=refund_id, leg_id=leg_id, receipt=receipt))
    return events + _surprises(state, refund, leg, receipt, now)


def _record_dispute(state: OrderState, dispute: Dispute, now: datetime) -> list[e.Event]:
    events: list[e.Event] = [e.DisputeObserved(at=now, dispute=dispute)]
    if dispute.status == "prevented":
        amount = show(dispute.amount, state.order.currency)
        detail = f"{dispute_key(dispute)} ended as prevented. Find out whether the customer got the {amount}."
        events += discrepancy(state, "dispute_prevented", dispute.dispute_id, detail, now)
    return events


def _surprises(
    state: OrderState, refund: Refund, leg: Leg, receipt: ProviderRefund, now: datetime
) -> list[e.Event]:
    events: list[e.Event] = []
    leg_id = leg.plan.leg_id
    if receipt.amount != leg.plan.amount:
        paid, planned = (show(amount, state.order.currency) for amount in (receipt.amount, leg.plan.amount))
        detail = f"{receipt.reference} is for {paid}, not {planned}."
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


def _is_stale(receipt: ProviderRefund, known: ProviderRefund) -> bool:
    """Nothing leaves a failure, and a paid refund goes back only by failing or by needing action."""
    if known.by_hand and not receipt.by_hand:
        return False  # The provider's word replaces a person's.
    return (
        receipt == known
        or (known.failed and not receipt.failed)
        or (known.status == "succeeded" and receipt.status == "pending")
    )


def _is_paid_after_all(
    snapshot: PaymentSnapshot, receipt: ProviderRefund, failed_at: datetime | None, started_at: datetime
) -> bool:
    """A shop's code may try a failed payout again, though it must not. That money has left."""
    is_newer = failed_at is not None and failed_at < started_at
    return is_newer and not receipt.failed and not snapshot.traits.failure_is_final


def _would_show(snapshot: PaymentSnapshot, leg: Leg) -> bool:
    """A card provider's silence says nothing about store credit that was sent against its payment."""
    return (leg.plan.payment, leg.plan.to) == (snapshot.payment, snapshot.via)


def _leg_paid_by(
    state: OrderState, snapshot: PaymentSnapshot, seen: ExternalRefund
) -> tuple[Refund, Leg] | None:
    legs = [(refund, leg) for refund in state.refunds.values() for leg in refund.legs]
    # Metadata can be edited at the provider, so a reference that is known counts first.
    for refund, leg in legs:
        if state.is_receipt_of(leg, seen):
            return refund, leg
    for refund, leg in legs:
        named = (leg.plan.leg_id, leg.plan.amount) == (seen.receipt.leg_id, seen.receipt.amount)
        if leg.receipt is None and named and _would_show(snapshot, leg):
            return refund, leg
    return None


def _is_another_orders(state: OrderState, receipt: ProviderRefund, context: Context) -> bool:
    """One payment may cover several orders."""
    is_ours = receipt.ledger_id == context.admin.ledger_id
    return is_ours and receipt.order_id not in (None, state.order.order_id)


def _made_elsewhere(
    state: OrderState, snapshot: PaymentSnapshot, seen: ExternalRefund, started_at: datetime, now: datetime
) -> list[e.Event]:
    """One that has failed is recorded too, because the shop may have copied it before it did."""
    known, receipt = state.external.refunds.get(seen.key), seen.receipt
    is_revived = _is_paid_after_all(snapshot, receipt, state.external.failed_at.get(seen.key), started_at)
    if known and _is_stale(receipt, known.receipt) and not is_revived:
        if known.global_id == seen.global_id:
            return []
        seen = known.model_copy(update={"global_id": seen.global_id})  # Older releases did not record it.
    events: list[e.Event] = [e.ExternalRefundObserved(at=now, refund=seen)]
    if seen.unrecognised and known is None:
        detail = f"{receipt.reference} is marked as sent by this ledger, which has no record of sending it."
        events += discrepancy(state, "unrecognised_refund", seen.key, detail, now)
        # Any refund of this order may be that one, asked for again.
        finding = Finding(code="unrecognised_refund", kind="risk", detail=detail)
        for refund in state.refunds.values():
            events += hold_for_a_person(refund, [finding], now)
    return events


def _crossed_sends(
    before: OrderState, state: OrderState, snapshot: PaymentSnapshot, now: datetime
) -> list[e.Event]:
    """Staff may have refunded the same thing by hand, too late for the reading before our send to see it."""
    positions = {receipt.reference: position for position, receipt in enumerate(snapshot.refunds)}
    sent = [
        leg
        for refund in state.refunds.values()
        for leg in refund.legs
        if leg.plan.payment == snapshot.payment and leg.claims and leg.holds_money
    ]

    def came_before(theirs: ProviderRefund, leg: Leg) -> bool:
        if leg.receipt is None:
            return True
        if _would_show(snapshot, leg):
            return positions[theirs.reference] < positions.get(leg.receipt.reference, -1)
        # Another method paid the leg, so only the clocks can say.
        sent_at = leg.receipt.created_at or leg.changed_at
        return bool(theirs.created_at and sent_at and theirs.created_at <= sent_at)

    events: list[e.Event] = []
    for key, seen in state.external_refunds.items():
        is_news = key not in before.external.refunds and not (seen.unrecognised or seen.receipt.failed)
        if is_news and any(came_before(seen.receipt, leg) for leg in sent):
            reference = seen.receipt.reference
            detail = f"{reference} was made elsewhere while the ledger was sending a refund of its own."
            events += discrepancy(state, "possible_duplicate", key, detail, now)
    return events


def _confirm_unpaid(
    state: OrderState, snapshot: PaymentSnapshot, started_at: datetime, now: datetime
) -> list[e.Event]:
    return [
        e.RefundFailed(at=now, refund_id=refund.refund_id, leg_id=leg.plan.leg_id, code="called_unpaid")
        for refund in state.refunds.values()
        for leg in refund.legs
        if _would_show(snapshot, leg)
        and leg.status == "unknown"
        and leg.called_unpaid_at is not None
        and leg.called_unpaid_at <= started_at
    ]


def _wrong_payment(state: OrderState, snapshot: PaymentSnapshot, now: datetime) -> list[e.Event]:
    """A wrong API key looks the same as a wrong reference, so a leg that was ever claimed stays held."""
    code = "currency_mismatch" if snapshot.currency else "payment_not_found"
    events: list[e.Event] = []
    for refund in state.refunds.values():
        for leg in refund.legs:
            if (
                refund.stage == "approved"
                and leg.plan.payment == snapshot.payment
                # That another method cannot find the payment says nothing of the payment's own provider.
                and snapshot.via in (None, leg.plan.to)
                and leg.status == "held"
                and not leg.is_manual
            ):
                events.append(
                    e.RefundFailed(at=now, refund_id=refund.refund_id, leg_id=leg.plan.leg_id, code=code)
                )
    return events
