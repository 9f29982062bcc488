"""The rules that pay a leg once: claiming a send, and what each kind of answer means."""

from collections.abc import Mapping
from datetime import timedelta

from ledger.domain.common.errors import Refused
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.discrepancies import raise_if_overdrawn
from ledger.domain.order_stream.evolve import evolve_all
from ledger.domain.order_stream.invariants import overdraws
from ledger.domain.order_stream.refund import Finding, Leg, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.provider import (
    NO_TRAITS,
    Answer,
    CannotStopShipping,
    Preparation,
    ProviderRefund,
    RefundRequest,
    Refusal,
    Traits,
)
from ledger.domain.payments import doubts, recall
from ledger.domain.payments.instructions import SHIPPING_NOT_STOPPED, instruction_for
from ledger.domain.payments.provider_sync import record_receipt
from ledger.domain.streams.administration import Context

# Sends stop well before the provider may forget their key. Only after that can a person say that
# nothing is still on its way. A longer-lived key changes neither: by then a person should be looking.
LONGEST_KEY = timedelta(hours=24)
SEND_WINDOW = timedelta(hours=20)
# With no key, a send must follow its claim at once, and a person looks if no answer has come by then.
ONLY_SEND_WINDOW = timedelta(minutes=5)


def _send_window(traits: Traits) -> timedelta:
    if not traits.has_keys:
        return ONLY_SEND_WINDOW
    return SEND_WINDOW * (min(traits.key_lifetime, LONGEST_KEY) / LONGEST_KEY)


def obstacle(state: OrderState, refund: Refund) -> Refused | None:
    """The hard checks again, on the order as it is now and with this refund's hold counted."""
    if state.is_disputed:
        return Refused("disputed", "A dispute on this order is open or lost.")
    live = [leg.plan.start for leg in refund.legs if leg.holds_money]
    if len(live) > len(set(live)):
        return Refused("already_refunded", "An earlier send of this refund went through after all.")
    if state.paid_instead(refund):
        return Refused("already_refunded", "This refund was paid another way.")
    if overdraws(state, refund):
        return Refused("exceeds_refundable", "The order no longer has this much left.")
    return None


def caution(state: OrderState, refund: Refund) -> Refused | None:
    """What a person should know before paying by hand. They may have paid already, so it releases nothing."""
    news = [Refused("listed_by_shop", finding.detail) for finding in recall.new_refunds(state, refund)]
    return obstacle(state, refund) or next(iter(news), None)


def require_no_obstacle(state: OrderState, refund_id: str) -> None:
    if refusal := obstacle(state, state.refunds[refund_id]):
        raise refusal


def to_prepare(state: OrderState, refund_id: str, leg_id: str, context: Context) -> RefundRequest | None:
    """The instruction that a first claim would now make. Preparing may hold goods, so it waits for this."""
    if state.refunds[refund_id].leg(leg_id).instruction:
        return None
    events = claim(state, refund_id, leg_id, context)
    return next((event.instruction for event in events if isinstance(event, e.PayoutClaimed)), None)


def claim(
    state: OrderState,
    refund_id: str,
    leg_id: str,
    context: Context,
    traits: Traits = NO_TRAITS,
    preparation: Preparation | None = None,
) -> list[e.Event]:
    """Only a `PayoutClaimed` among the events permits a send, and it permits one."""
    refund, now = state.refunds[refund_id], context.now
    leg = refund.leg(leg_id)
    if not may_send(refund, leg, context):
        return []
    if refusal := obstacle(state, refund):
        if leg.claims:
            return [e.PayoutHalted(at=now, refund_id=refund_id, leg_id=leg_id, code=refusal.code)]
        failed = [e.RefundFailed(at=now, refund_id=refund_id, leg_id=leg_id, code=refusal.code)]
        return [*failed, *doubts.settle(evolve_all(state, failed), now)]
    findings = recall.new_refunds(state, refund)
    # Once part of it may be on its way, only the risk of paying twice is worth stopping the rest for.
    if not any(each.may_have_been_sent or each.requested for each in refund.legs):
        findings += recall.checks_now_failing(state, refund, context)
    if findings:
        return recall.hold_for_a_person(refund, findings, now)
    if leg.is_manual:
        return [e.PayoutRequested(at=now, refund_id=refund_id, leg_id=leg_id)]
    if leg.claims and not traits.has_keys:
        # The first send may still be running. If not, its window closes and a person is called.
        is_over = leg.status == "unknown"
        return [e.PayoutHalted(at=now, refund_id=refund_id, leg_id=leg_id, code="no_keys")] if is_over else []
    instruction = leg.instruction or instruction_for(state, refund, leg, context.admin.ledger_id)
    if traits.prepares and leg.instruction is None:
        if preparation is None or preparation.draft != instruction:
            return []
        if isinstance(preparation.answer, CannotStopShipping):
            finding = Finding(code=SHIPPING_NOT_STOPPED, kind="risk", detail=preparation.answer.detail)
            return recall.hold_for_a_person(refund, [finding], now)
        instruction = instruction.model_copy(update={"prepared": preparation.answer})
    claimed = e.PayoutClaimed(
        at=now,
        refund_id=refund_id,
        leg_id=leg_id,
        instruction=instruction,
        global_ids=traits.global_ids,
        send_before=leg.send_before or now + _send_window(traits),
        unpaid_after=leg.unpaid_after or now + LONGEST_KEY,
    )
    return [claimed]


def may_send(refund: Refund, leg: Leg, context: Context) -> bool:
    unsent = ("held",) if leg.is_manual else ("held", "executing", "unknown")
    return (
        refund.stage == "approved"
        and leg.status in unsent
        and not leg.halted
        and not context.admin.paused
        and (leg.send_before is None or context.now < leg.send_before)
    )


def record_answer(
    state: OrderState, refund_id: str, leg_id: str, answer: Answer, context: Context
) -> list[e.Event]:
    events = _outcome(state, refund_id, leg_id, answer, context)
    return events + doubts.settle(evolve_all(state, events), context.now)


def _outcome(
    state: OrderState, refund_id: str, leg_id: str, answer: Answer, context: Context
) -> list[e.Event]:
    refund, now = state.refunds[refund_id], context.now
    leg = refund.leg(leg_id)
    if leg.receipt is not None:
        # A reading got there first, and a reply is never newer than a reading.
        return []
    if isinstance(answer, ProviderRefund):
        events = record_receipt(state, refund, leg, answer, now)
        return events + raise_if_overdrawn(state, events, answer.reference, now)
    if not leg.is_open:
        return []
    # With two claims, this refusal may be of the second send while the first is being paid.
    if isinstance(answer, Refusal) and (answer.final or leg.claims == 1):
        return [e.RefundFailed(at=now, refund_id=refund_id, leg_id=leg_id, code=answer.code)]
    return [e.PayoutUnknown(at=now, refund_id=refund_id, leg_id=leg_id, code=answer.code)]


def doubt_open_legs(
    state: OrderState, context: Context, traits: Mapping[str, Traits] | None = None
) -> list[e.Event]:
    """After a restore, any approved leg may have been sent at any time since its approval."""
    return [
        e.PayoutDoubted(
            at=context.now,
            refund_id=refund.refund_id,
            leg_id=leg.plan.leg_id,
            send_before=leg.send_before
            or refund.stage_since + _send_window((traits or {}).get(leg.plan.provider, NO_TRAITS)),
            unpaid_after=context.now + LONGEST_KEY,
        )
        for refund in state.refunds.values()
        for leg in refund.legs
        if refund.stage == "approved" and leg.is_open and leg.receipt is None
    ]
