"""Judging a refund again, blind, to see whether the first person really looked."""

from ledger.domain.common.errors import Refused
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import Administration, Context, Signer

# One answer for every cause, or trying would tell the first judge that the refund was drawn.
NOT_YOURS = "That refund does not await a second look from you."


def may_judge(signer: Signer, refund: Refund) -> bool:
    return signer.is_senior and not signer.revoked and signer.name not in refund.judges


def can_be_drawn(refund: Refund, admin: Administration) -> bool:
    """One that nobody could judge would come to count as a miss. One that staff started has had two looks."""
    return not refund.request.started_by and any(may_judge(each, refund) for each in admin.signers.values())


def amount_asked(refund: Refund) -> int:
    """What the second person sees and signs. Today's amount would show that the first had lowered it."""
    assert refund.profile is not None
    return refund.profile.amount


def draw(refund_id: str, state: OrderState, context: Context) -> list[e.Event]:
    if state.refunds[refund_id].second_look:
        return []
    return [e.SecondLookDrawn(at=context.now, refund_id=refund_id)]


def judge(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    """It cannot be corrected, because by then the person has seen the first judgement."""
    if refund.second_judge:
        raise Refused("already_judged", "That refund has had its second look.")
    if not (refund.second_look and may_judge(context.admin.signers[by], refund)):
        raise Refused("not_drawn", NOT_YOURS)
    if command.agrees is None:
        raise Refused("incomplete", "Say whether you would pay it in full.")
    return [e.SecondLookJudged(at=context.now, refund_id=refund.refund_id, by=by, agrees=command.agrees)]
