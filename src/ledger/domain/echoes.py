"""An echo is a refund of ours that the shop lists. None echoes for more than it could have paid."""

from datetime import datetime, timedelta

from ledger.domain import events as e
from ledger.domain.draft import Draft
from ledger.domain.outside import record_outside
from ledger.domain.refund import Leg, Refund
from ledger.domain.state import OrderState

CLOCK_SKEW = timedelta(minutes=5)


def capacity(refund: Refund) -> int:
    """A send that failed counts, since the shop may have listed it before it did."""
    is_approved = refund.stage == "approved"
    return sum(
        leg.plan.amount for leg in refund.legs if leg.may_have_been_sent or (is_approved and leg.is_open)
    )


def listable(refund: Refund, by: datetime | None) -> list[Leg]:
    """The legs that a shop could be listing at that time. It lists money, and so not store credit."""
    if by is not None and by + CLOCK_SKEW < refund.proposed_at:
        return []
    return [
        leg
        for leg in refund.legs
        if (leg.may_have_been_sent or leg.requested) and leg.holds_money and leg.plan.to is None
    ]


def echoes_of(state: OrderState, refund: Refund, in_total: bool) -> list[e.RefundEchoed]:
    wanted = (refund.refund_id, in_total)
    return [echo for echo in state.echoes.values() if (echo.refund_id, echo.in_total) == wanted]


def echoed(state: OrderState, refund: Refund, in_total: bool) -> int:
    return sum(echo.amount for echo in echoes_of(state, refund, in_total))


def rest_of(echo: e.RefundEchoed) -> str:
    """The reference of what the shop listed beyond the refund that it named."""
    return f"{echo.reference} (the rest)"


def settle_echoes(state: OrderState, now: datetime) -> list[e.Event]:
    """What a refund can no longer explain, the shop paid by other means. That must count."""
    draft = Draft(state)
    for refund_id in dict.fromkeys(echo.refund_id for echo in state.echoes.values()):
        refund = state.refunds[refund_id]
        room = capacity(refund)
        for echo in sorted(echoes_of(state, refund, in_total=False), key=lambda echo: echo.by_amount):
            if echo.amount > room:
                _displace(draft, echo, room, now)
            room = max(0, room - echo.amount)
        if echoed(state, refund, in_total=True) > capacity(refund):
            # The shop's list, if it has sent one, tells of the same money, and has just been counted.
            counted = echoed(state, refund, in_total=False) > 0
            for echo in echoes_of(state, refund, in_total=True):
                draft.add([e.EchoWithdrawn(at=now, reference=echo.reference)])
                if not counted:
                    rest = e.OutsideRefund(
                        outside_id=echo.reference, amount=echo.amount, made_at=echo.at, in_total=True
                    )
                    draft.add(record_outside(draft.state, rest, now))
    return draft.events


def _displace(draft: Draft, echo: e.RefundEchoed, room: int, now: datetime) -> None:
    if room and not echo.by_amount:
        draft.add([echo.model_copy(update={"at": now, "amount": room})])
        reference, amount, instead_of = rest_of(echo), echo.amount - room, None
    else:
        draft.add([e.EchoWithdrawn(at=now, reference=echo.reference)])
        was_released = not echo.by_amount and not capacity(draft.state.refunds[echo.refund_id])
        reference, amount, instead_of = echo.reference, echo.amount, echo.refund_id if was_released else None
    outside = e.OutsideRefund(
        outside_id=f"shop:{reference}", amount=amount, reported_as=reference, instead_of=instead_of
    )
    draft.add(record_outside(draft.state, outside, now))
