"""The shop's notifications, about refunds, customers, finance and autonomy.

They are stored as they are, so none holds personal data.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.customer_messages import reasons, verdict_of
from ledger.domain.order_stream.state import OrderState
from ledger.domain.payments.instructions import items_of, split_of
from ledger.domain.policy.rules import Policy
from ledger.domain.policy.screening import URGENT
from ledger.domain.streams.autonomy import (
    AuditOpened,
    AutonomyResumed,
    AutonomySuspended,
    CategoryDemoted,
    CategoryPromoted,
    ModelDeactivated,
    ModelNarrowed,
)
from ledger.domain.streams.customer import CaseAmended, CaseClosed, CaseOpened, Customer, CustomerFlagged


class Notice(NamedTuple):
    type: str
    at: datetime
    data: dict[str, object]


def for_order(
    before: OrderState | None, after: OrderState, events: Sequence[e.Event], policy: Policy | None = None
) -> Iterator[Notice]:
    at, order = events[-1].at, after.order
    reminded = {event.refund_id for event in events if isinstance(event, e.ReviewReminded)}
    for refund_id in dict.fromkeys(event.refund_id for event in events if isinstance(event, e.RefundEvent)):
        old, new = before.refunds.get(refund_id) if before else None, after.refunds[refund_id]
        due = {
            "refund.updated": before is not None and _is_told_otherwise(before, after, refund_id),
            "refund.status_changed": old is None or old.status != new.status,
            "refund.needs_person": new.queue is not None and (old is None or old.queue != new.queue),
            "refund.review_reminder": refund_id in reminded,
            "refund.due_soon": new.is_due_soon and not (old and old.is_due_soon),
        }
        if any(due.values()):
            data = verdict_of(after, refund_id, policy).model_dump(mode="json") | {
                "customer_id": order.customer_id,
                "conversation_id": new.request.conversation_id,
                "previous_status": old.status if old else None,
                "queue": new.queue,
                "locale": order.locale,
                "findings": [finding.model_dump() for finding in reasons(new.findings)],
                "items": [item.model_dump() for item in items_of(order, new)],
                "split": split_of(new.shares).model_dump(),
                "pay_by": new.terms.pay_by.isoformat() if new.terms and new.terms.pay_by else None,
            }
            yield from (Notice(kind, at, data) for kind, is_due in due.items() if is_due)
    yield from for_finance(order.order_id, events)


def _is_told_otherwise(before: OrderState, after: OrderState, refund_id: str) -> bool:
    """Its status is the same and its message is not. The built-in words tell every case apart."""
    old = before.refunds.get(refund_id)
    if old is None or old.status != after.refunds[refund_id].status:
        return False
    return verdict_of(before, refund_id).message != verdict_of(after, refund_id).message


def for_finance(order_id: str | None, events: Sequence[e.Event]) -> Iterator[Notice]:
    for event in events:
        if isinstance(event, e.DiscrepancyRaised):
            details = event.model_dump(exclude={"at", "subject"})
            yield Notice("finance.exception_raised", event.at, details | {"order_id": order_id})


def for_customer(customer_id: str, after: Customer, events: Sequence[e.Event]) -> Iterator[Notice]:
    def about(entry: CaseOpened | CaseAmended) -> dict[str, object]:
        details = entry.model_dump(include={"case_id", "why", "order_id", "conversation_id"})
        orders = (each.order_id for each in reversed(after.history_of(entry.case_id)) if each.order_id)
        return details | {
            "customer_id": customer_id,
            "order_id": entry.order_id or next(orders, None),
            "reasons": after.reasons_for(entry.case_id),
        }

    for event in events:
        match event:
            case CaseOpened():
                yield Notice("case.opened", event.at, about(event))
            case CaseAmended() if event.why in URGENT and _is_a_new_reason(after, event):
                yield Notice("case.urgent", event.at, about(event))
            case CaseClosed():
                yield Notice("case.closed", event.at, about(after.cases[event.case_id]) | {"by": event.by})
            case CustomerFlagged():
                yield Notice("customer.flagged", event.at, {"customer_id": customer_id})


def _is_a_new_reason(customer: Customer, amended: CaseAmended) -> bool:
    return amended == next(
        entry for entry in customer.history_of(amended.case_id) if entry.why == amended.why
    )


def for_administration(events: Sequence[e.Event], last_draw: AuditOpened | None = None) -> Iterator[Notice]:
    for event in events:
        match event:
            case CategoryDemoted():
                details = event.model_dump(include={"cause", "detail", "by"})
                yield Notice("autonomy.demoted", event.at, details | {"category": str(event.segment)})
            case CategoryPromoted():
                details = event.model_dump(mode="json", include={"was", "becomes", "policy_version", "by"})
                yield Notice("autonomy.promoted", event.at, details | {"category": str(event.segment)})
            case ModelNarrowed():
                details = event.model_dump(include={"model_version", "detail"})
                yield Notice("classifier.narrowed", event.at, details | {"category": str(event.segment)})
            case ModelDeactivated():
                yield Notice("classifier.deactivated", event.at, event.model_dump(exclude={"at"}))
            case AutonomySuspended():
                yield Notice("autonomy.suspended", event.at, {"detail": event.detail})
            case AutonomyResumed():
                yield Notice("autonomy.resumed", event.at, {})
            case AuditOpened():
                yield from _for_draw(event, last_draw)


def _for_draw(draw: AuditOpened, last: AuditOpened | None) -> Iterator[Notice]:
    if draw.strata:
        yield Notice("audit.opened", draw.at, {"since": draw.since.isoformat()})
    known = {watch.segment for watch in last.watched if watch.cause == "volume"} if last else set()
    for watch in draw.watched:
        if watch.cause == "volume" and watch.segment not in known:
            details = watch.model_dump(include={"cause", "detail"})
            yield Notice("autonomy.watching", draw.at, details | {"category": str(watch.segment)})
