"""The page to decide from, and the decisions made on it."""

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, Refused, Unavailable
from ledger.domain.common.values import Id, parse
from ledger.domain.decisions import returns
from ledger.domain.order_stream.events import CommandAccepted, RefundValidated
from ledger.domain.order_stream.refund import Refund
from ledger.domain.payments import replacements, sending
from ledger.domain.requests.commands import Command
from ledger.services.refund_view import RefundView
from refund_ledger.client import RefundClient
from refund_ledger.presentation import refund_terms
from refund_ledger.web.console import forms
from refund_ledger.web.console.orders import order_facts, stream_of
from refund_ledger.web.console.records import RecordsPage, record_facts
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()

ANSWER_SECONDS = 15
_DONE = {
    "approve": "approved it",
    "reject": "rejected it",
    "exception": "granted an exception",
    "cancel": "cancelled it",
    "receive": "received the goods",
    "record_payout": "recorded the payout",
    "retry": "retried it",
    "resolve": "resolved it",
    "reverse": "reversed it",
    "audit": "judged it",
    "answer": "answered for a record",
}


@router.get("/refunds/{refund_id}")
def show_refund(visit: Visiting, refund_id: Id, page: RecordsPage = 1) -> Response:
    return _page(visit, visit.ledger.refunds.get(refund_id), page=page)


@router.post("/refunds/{refund_id}")
async def decide(visit: Visiting, refund_id: Id) -> Response:
    view, path = await run_in_threadpool(visit.ledger.refunds.get, refund_id), f"/refunds/{refund_id}"
    command = _command(visit.form, view)
    try:
        client = RefundClient(await visit.console.waker.client(), ANSWER_SECONDS)
        verdict = await client.decide(view.verdict, visit.sign(command))
    except Refused as refusal:
        return visit.go(path, "bad", await run_in_threadpool(_why_refused, visit, view, refusal))
    except Unavailable as error:
        return visit.go(path, "bad", f"Not confirmed. {error}")
    if command.action == "answer":  # The decision is still to come, so the claim stays.
        return visit.go(path, "good", "Accepted: your answer is recorded.")
    await run_in_threadpool(visit.ledger.queues.release, refund_id, visit.person.name)
    second = " It now needs a second person's approval." * (verdict.status == "awaiting_review")
    return visit.go(path, "good", f"Accepted: you {_DONE[command.action]}.{second}")


def _command(form: dict[str, str], view: RefundView) -> Command:
    """The amount and the revision are those that the page showed, so that a stale page is refused."""
    given: dict[str, object] = {
        name: form.get(name) for name in ("action", "note", "leg_id", "reference", "outcome")
    }
    given |= {
        "refund_id": view.refund_id,
        "amount": forms.whole_number(form, "shown"),
        "seen": forms.whole_number(form, "seen"),
        "manual": "manual" in form,
    }
    given["approved"] = forms.amount(form, view.state.order.currency)
    if "less" in form and given["approved"] is None:
        raise BadInput("Give the amount to approve.")
    if form.get("action") == "reject" and "note" not in form:
        raise BadInput("Give the reason for rejecting it.")
    if form.get("action") == "answer":
        given |= forms.answer(form)
    if form.get("action") == "receive":
        terms = returns.terms_of(view.refund, view.context.policy_at(view.refund.policy_version))
        given["items"] = forms.items(form, [item.line_id for item in terms.to_return])
        if not given["items"]:
            raise BadInput("Nothing arrived. Cancel the refund if nothing will.")
    return parse(Command, given)


def _why_refused(visit: Visit, view: RefundView, refusal: Refused) -> str:
    events = stream_of(visit.ledger, view.state.order.order_id)
    accepted = [e for e in events if isinstance(e, CommandAccepted) and e.refund_id == view.refund_id]
    if accepted and refusal.code in ("wrong_status", "amount_changed", "already_sent"):
        who = "you" if accepted[-1].by == visit.person.name else accepted[-1].by
        return f"Not accepted: {who} {_DONE[accepted[-1].action]} first. {refusal}"
    return f"Not accepted. {refusal}"


def _page(visit: Visit, view: RefundView, problem: str | None = None, page: int = 1) -> Response:
    ledger, refund = visit.ledger, view.refund
    events = stream_of(ledger, view.state.order.order_id)
    [validated] = (e for e in events if isinstance(e, RefundValidated) and e.refund_id == refund.refund_id)
    return visit.page(
        "refund.html",
        422 if problem else 200,
        refund=refund,
        verdict=view.verdict,
        validated=validated,
        terms=list(refund_terms.describe_terms(view)),
        to_return=refund_terms.to_return(view),
        needs_an_amount=refund_terms.needs_an_amount(refund),
        sendings=_sendings(view),
        obstacle=sending.caution(view.state, refund),
        paid_by=list(view.state.paid_instead(refund)),
        details=ledger.refunds.details(view),
        queue=_queue_of(visit, refund),
        claimant=ledger.queues.claimants([refund.refund_id]).get(refund.refund_id),
        **order_facts(ledger, view.state, events),
        **record_facts(view.state, events, refund, page),
        **({"notice": ["bad", problem]} if problem else {}),
    )


def _sendings(view: RefundView) -> dict[str, str]:
    """By leg, what to do for a replacement."""
    order, refund = view.state.order, view.refund
    return {
        leg.plan.leg_id: refund_terms.describe_sending(replacements.sent_with(order, refund, leg.plan))
        for leg in refund.legs
        if refund.is_replacement
    }


def _queue_of(visit: Visit, refund: Refund) -> str:
    """Where "next" leads: the queue being worked through, though this refund may have left it."""
    own = "trouble" if refund.queue in ("stuck", "owed") or refund.status == "unknown" else refund.queue
    return visit.request.session.get("queue") or own or "review"
