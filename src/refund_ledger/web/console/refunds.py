"""A refund's page, which is where it is decided."""

from typing import Any

from fastapi import APIRouter, Response

from ledger.domain.common.values import Id
from ledger.domain.order_stream.events import RefundValidated
from ledger.domain.order_stream.refund import Refund
from ledger.domain.payments import replacements, sending
from ledger.domain.payments.instructions import named
from ledger.domain.review import approval_limits
from ledger.domain.streams.administration import Signer
from ledger.services.refund_view import RefundView
from refund_ledger.presentation import refund_terms
from refund_ledger.presentation.decisions import describe_route
from refund_ledger.web.console.orders import order_facts, stream_of
from refund_ledger.web.console.records import RecordsPage, record_facts
from refund_ledger.web.console.refund_origin import origin_facts
from refund_ledger.web.console.rendering import AUDITS
from refund_ledger.web.console.visit import Visiting

router = APIRouter()

# While it has one of these, the page follows it. One that waits for a person holds still to be read.
_UNDER_WAY = ("approved", "executing", "unknown", "pending")


@router.get("/refunds/{refund_id}")
def show_refund(visit: Visiting, refund_id: Id, page: RecordsPage = 1) -> Response:
    ledger = visit.ledger
    view = ledger.refunds.get(refund_id)
    refund, events = view.refund, stream_of(ledger, view.state.order.order_id)
    [validated] = (e for e in events if isinstance(e, RefundValidated) and e.refund_id == refund_id)
    return visit.page(
        "refund.html",
        refund=refund,
        verdict=view.verdict,
        validated=validated,
        is_under_way=refund.status in _UNDER_WAY,
        terms=list(refund_terms.describe_terms(view)),
        to_return=named(view.state.order, refund_terms.to_return(view)),
        needs_an_amount=refund_terms.needs_an_amount(refund),
        routes={leg.plan.leg_id: describe_route(view.state, refund, leg) for leg in refund.legs},
        sendings=_sendings(view),
        obstacle=sending.caution(view.state, refund),
        paid_by=list(view.state.paid_instead(refund)),
        details=ledger.refunds.details(view),
        queue=visit.place.get("queue") or _own_queue(refund),
        claimant=ledger.queues.claimants([refund_id]).get(refund_id),
        **_approval_facts(view, visit.person),
        **origin_facts(ledger, view),
        **order_facts(ledger, view.state, events),
        **record_facts(view.state, events, refund, page),
    )


def _own_queue(refund: Refund) -> str:
    if refund.queue in ("stuck", "owed") or refund.status == "unknown":
        return "trouble"
    return refund.queue or (AUDITS if refund.audit_chance else "review")


def _approval_facts(view: RefundView, person: Signer) -> dict[str, Any]:
    state, refund, context = view.state, view.refund, view.context
    return {
        "first_approver": approval_limits.first_approver(refund, context),
        "needs_two": approval_limits.needs_two_people(state, refund, refund.amount, context),
        "room": approval_limits.room_for(person, state, refund, context),
    }


def _sendings(view: RefundView) -> dict[str, str]:
    """By leg, what to do for a replacement."""
    order, refund = view.state.order, view.refund
    return {
        leg.plan.leg_id: refund_terms.describe_sending(replacements.sent_with(order, refund, leg.plan))
        for leg in refund.legs
        if refund.is_replacement
    }
