"""What is learnt about a refund afterwards: an auditor's judgement, a complaint, a chargeback."""

from datetime import datetime
from typing import Annotated, Literal

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.common.values import AnyCase, Id, Label, Moment, Value
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import Context

MAX_OUTCOMES_PER_REFUND = 50


class OutcomeReport(Value):
    """The public format. It names a refund, or an order, and then counts for the refund that it follows."""

    kind: Annotated[Literal["complaint", "chargeback"], AnyCase] = "complaint"
    refund_id: Id | None = None
    order_id: Id | None = None
    reference: Id | None = None
    at: Moment | None = None
    note: Label | None = None


def draw(refund_id: str, chance: float, state: OrderState, context: Context) -> list[e.Event]:
    if state.refunds[refund_id].audit_chance:
        return []
    return [e.AuditDrawn(at=context.now, refund_id=refund_id, chance=chance)]


def judge(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    """Only what was drawn can be judged, and only once. Cases that people pick would prove nothing.

    A correction must say that it is one, so that a second auditor never overrules the first unawares.
    """
    if not refund.audit_chance:
        raise Refused("not_drawn", "That refund was not drawn for audit.")
    if refund.audit_agrees is not None and not command.corrects:
        raise Refused("already_judged", "That refund has been judged.")
    if command.agrees is None:
        raise Refused("incomplete", "Say whether the refund was right.")
    if command.corrects:
        if refund.audit_agrees in (None, command.agrees):
            raise Refused("wrong_status", "That refund has no such judgement to correct.")
        if refund.second_judge:  # Otherwise a miss could be corrected away once it was found.
            raise Refused("second_look_given", "That refund has had a second look, so both judgements stand.")
        if by != refund.auditor and not context.admin.signers[by].is_senior:
            raise Refused("role_insufficient", "Only its auditor or a senior reviewer may correct it.")
        if not command.note:
            raise Refused("incomplete", "Say why the judgement changes, in a note.")
    return [e.AuditJudged(at=context.now, refund_id=refund.refund_id, by=by, agrees=command.agrees)]


def record_outcome(
    state: OrderState, report: OutcomeReport, note: str | None, by: str | None, context: Context
) -> tuple[str, list[e.Event]]:
    """Returns the refund that it is attached to. The same report again changes nothing."""
    key, happened_at = (report.kind, report.reference or ""), report.at or context.now
    if report.order_id not in (None, state.order.order_id):
        raise BadInput(f"order_id: {report.refund_id} is a refund of order {state.order.order_id!r}")
    for refund in state.refunds.values():
        if report.reference and key in refund.mishaps and report.refund_id in (None, refund.refund_id):
            return refund.refund_id, []
    followed = state.refunds[report.refund_id] if report.refund_id else state.refund_before(happened_at)
    if followed is None:
        raise NotFound(f"Order {state.order.order_id!r} had no refund by {_minute(happened_at)}.")
    if key in followed.mishaps:
        return followed.refund_id, []
    if len(followed.mishaps) >= MAX_OUTCOMES_PER_REFUND:
        raise Refused("too_many_outcomes", f"A refund can have {MAX_OUTCOMES_PER_REFUND} outcomes.")
    recorded = e.OutcomeRecorded(
        at=context.now,
        refund_id=followed.refund_id,
        kind=report.kind,
        reference=report.reference,
        happened_at=happened_at,
        note=note,
        by=by,
    )
    return followed.refund_id, [recorded]


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
