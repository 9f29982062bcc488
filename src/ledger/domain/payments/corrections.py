"""What a person can do about a leg: pay it by hand, try it again, settle its outcome, take it back."""

from collections.abc import Callable

from ledger.domain.common import ids
from ledger.domain.common.errors import Refused
from ledger.domain.decisions.pricing import with_amount
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.discrepancies import raise_if_overdrawn
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.refund import Leg, LegPlan, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.provider import MANUAL, ProviderRefund
from ledger.domain.payments import doubts
from ledger.domain.payments.provider_sync import record_receipt
from ledger.domain.payments.sending import require_no_obstacle
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import Context


def record_payout(
    state: OrderState, refund: Refund, command: Command, by: str, context: Context
) -> list[e.Event]:
    waiting = any(leg.status == "awaiting_payout" for leg in refund.legs)

    def payable(leg: Leg) -> bool:
        if waiting and command.leg_id is None:
            return leg.status == "awaiting_payout"
        # Someone may have paid it just before it was cancelled or recalled. That is recorded too.
        return leg.requested and leg.receipt is None

    leg = _one_leg(refund, command, payable, "waiting to be paid by hand")
    return _paid(state, refund, leg, command, context)


def retry(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    """A leg that is known to have failed may have a successor, with a key of its own."""
    if refund.paid_elsewhere:
        raise Refused("already_refunded", "This refund was paid another way.")
    if not refund.owed_legs:
        raise Refused("wrong_status", "No part of this refund has failed and is still owed.")
    if any(leg.failure == "approval_missing" for leg in refund.owed_legs):
        raise Refused(
            "approval_missing", "This part may never have been approved. Close it, and propose it again."
        )
    retried = e.RefundRetried(at=context.now, refund_id=refund.refund_id, by=by, legs=())
    for owed in refund.owed_legs:
        successor = _successor(evolve(state, retried), refund.refund_id, owed, command.manual, context)
        retried = retried.model_copy(update={"legs": (*retried.legs, successor)})
    held = evolve(state, retried)
    require_no_obstacle(held, refund.refund_id)
    doubts.require_answers(held, held.refunds[refund.refund_id], doubts.unanswered_for_a_retry(state, refund))
    return [retried]


def _successor(state: OrderState, refund_id: str, owed: Leg, manual: bool, context: Context) -> LegPlan:
    refund, taken_by = state.refunds[refund_id], state.payment(owed.plan.payment).provider
    return owed.plan.model_copy(
        update={
            "leg_id": ids.leg_id(refund_id, len(refund.legs) + 1),
            "provider": MANUAL if manual else context.payer_for(state.method_of(owed.plan), taken_by),
            "taxes": tuple(
                with_amount(state, share, share.amount).tax for share in refund.shares_of(owed.plan)
            ),
        }
    )


def resolve(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    now, refund_id = context.now, refund.refund_id
    if command.outcome is None:
        raise Refused("incomplete", "Give the outcome: paid, unpaid, halt or closed.")
    if command.outcome == "closed":
        if not refund.owed_legs:
            raise Refused("wrong_status", "Only a refund that failed and is still owed can be closed.")
        return [e.RefundClosed(at=now, refund_id=refund_id, by=by)]
    leg = _one_leg(refund, command, lambda leg: leg.status in ("unknown", "awaiting_payout"), "unresolved")
    if command.outcome == "paid":
        return _paid(state, refund, leg, command, context)
    if command.outcome == "halt":
        return [e.PayoutHalted(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code="halted_by_staff")]
    if leg.is_manual:
        return [e.RefundFailed(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code="called_unpaid")]
    if leg.unpaid_after and now < leg.unpaid_after:
        wait = f"{leg.unpaid_after:%Y-%m-%d %H:%M} UTC"
        raise Refused("too_early", f"A send may still complete. It can be called unpaid from {wait}.")
    return [e.PayoutCalledUnpaid(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, by=by)]


def reverse(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    leg = _one_leg(refund, command, lambda leg: leg.status == "succeeded", "paid")
    assert leg.receipt is not None
    # Releasing money that the provider says was paid would let a retry pay it twice.
    if not leg.receipt.by_hand:
        raise Refused(
            "provider_decides", f"Only {leg.plan.provider} can say that this came back. Run `sync`."
        )
    if not leg.is_manual:
        return [e.PayoutReopened(at=context.now, refund_id=refund.refund_id, leg_id=leg.plan.leg_id, by=by)]
    receipt = leg.receipt.model_copy(update={"status": "failed", "status_reason": "reversed_by_staff"})
    return record_receipt(state, refund, leg, receipt, context.now)


def _paid(state: OrderState, refund: Refund, leg: Leg, command: Command, context: Context) -> list[e.Event]:
    if command.reference is None:
        raise Refused("incomplete", "Give the payment's reference.")
    for each in state.refunds.values():
        # One transfer may pay several legs of a refund by hand.
        receipts = (other.receipt for other in each.legs if each is not refund or not other.is_manual)
        if any(receipt and receipt.reference == command.reference for receipt in receipts):
            raise Refused("reference_taken", "That reference belongs to another refund.")
    amounts = [
        seen.receipt.amount
        for seen in state.external_refunds.values()
        if seen.receipt.reference == command.reference
    ]
    amounts += [
        entry.amount for entry in state.books.entries.values() if command.reference in entry.references
    ]
    if any(amount != leg.plan.amount for amount in amounts):
        raise Refused("amount_differs", "The refund with that reference is for another amount.")
    receipt = ProviderRefund(
        reference=command.reference, amount=leg.plan.amount, status="succeeded", by_hand=True
    )
    events = record_receipt(state, refund, leg, receipt, context.now)
    return events + raise_if_overdrawn(state, events, command.reference, context.now)


def _one_leg(refund: Refund, command: Command, fits: Callable[[Leg], bool], wanted: str) -> Leg:
    legs = [leg for leg in refund.legs if fits(leg) and command.leg_id in (None, leg.plan.leg_id)]
    if not legs:
        raise Refused("wrong_status", f"The refund is {refund.status.replace('_', ' ')}: no leg is {wanted}.")
    if len(legs) > 1:
        raise Refused("which_leg", f"Name one leg of {', '.join(leg.plan.leg_id for leg in legs)}.")
    return legs[0]
