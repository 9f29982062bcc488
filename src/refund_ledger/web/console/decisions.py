"""A person's decision on a refund: read from its form, rehearsed, confirmed and signed."""

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, Refused, Unavailable
from ledger.domain.common.values import Id, parse
from ledger.domain.requests.commands import Command
from ledger.services.refund_view import RefundView
from refund_ledger.client import RefundClient
from refund_ledger.presentation import decisions, refund_terms
from refund_ledger.web.console import forms
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()

ANSWER_SECONDS = 15
_NOT_CONFIRMED = (
    "Not confirmed: the service that pays refunds is not answering. Your decision is not recorded yet, "
    "but may still arrive. Send it again in a minute: it will count only once."
)
_NOTE_NEEDED = {
    "reject": "Give the reason for rejecting it, in the note.",
    "exception": "Say why it is an exception, in the note.",
}


@router.post("/refunds/{refund_id}")
async def decide(visit: Visiting, refund_id: Id) -> Response:
    before = await run_in_threadpool(visit.ledger.refunds.get, refund_id)
    command = _command(visit.form, before)
    try:
        _ask_first(visit, before, command)
        client = RefundClient(await visit.console.waker.client(), ANSWER_SECONDS)
        await client.decide(before.verdict, visit.sign(command))
    except Refused as refusal:
        raise await run_in_threadpool(_explained, visit, before, refusal) from None
    except Unavailable:
        await run_in_threadpool(_require_accepted, visit, before)
    return await run_in_threadpool(_done, visit, before, command)


@router.post("/audits/{refund_id}")
def judge(visit: Visiting, refund_id: Id) -> Response:
    """No money moves, so it needs no workflow. A judgement can be corrected, so only that is confirmed."""
    before, corrects = visit.ledger.refunds.get(refund_id), "corrects" in visit.form
    command = Command(
        action="audit",
        refund_id=refund_id,
        amount=forms.shown_amount(visit.form),
        agrees={"yes": True, "no": False}.get(visit.form.get("agrees", "")),
        corrects=corrects,
        note=forms.note(visit.form, "Say why the judgement changes." if corrects else None),
    )
    try:
        if corrects:
            _ask_first(visit, before, command)
        outcome, _ = visit.ledger.refunds.present(refund_id, visit.sign(command))
        if outcome.refusal:
            raise Refused(outcome.refusal, outcome.message)
    except Refused as refusal:
        raise _explained(visit, before, refusal) from None
    return _done(visit, before, command)


def _command(form: dict[str, str], view: RefundView) -> Command:
    """The amount and the revision are those that the page showed, so that a stale page is refused."""
    action = form.get("action", "")
    given: dict[str, object] = {
        "action": action,
        "refund_id": view.refund_id,
        "amount": forms.shown_amount(form),
        "seen": forms.whole_number(form, "seen"),
        "note": forms.note(form, _NOTE_NEEDED.get(action)),
        "reference": forms.reference(form),
        "leg_id": form.get("leg_id"),
        "outcome": form.get("outcome"),
        "manual": "manual" in form,
    }
    if action in ("approve", "exception"):
        given["approved"] = forms.amount(form, view.state.order.currency)
        # An emptied field must not mean all of it.
        if "less" in form and given["approved"] is None:
            raise BadInput("Give the amount to pay.")
    if action == "answer":
        given |= forms.answer(form)
    if action == "receive" and (expected := refund_terms.to_return(view)):
        given["items"] = forms.items(form, [item.line_id for item in expected])
        if not given["items"]:
            raise BadInput("Nothing arrived. Cancel the refund if nothing will.")
    try:
        return parse(Command, given)
    except BadInput:
        raise BadInput("That form could not be read. Check its numbers, or reload the page.") from None


def _ask_first(visit: Visit, before: RefundView, command: Command) -> None:
    if visit.must_ask and visit.token_id not in before.refund.outcomes:
        after = visit.ledger.refunds.rehearse(before, visit.person, command)
        visit.confirm(*decisions.question(before, after, command))


def _require_accepted(visit: Visit, before: RefundView) -> None:
    """Only the answer may have been lost, and the ledger knows."""
    outcome = visit.ledger.refunds.get(before.refund_id).refund.outcomes.get(visit.token_id)
    if outcome is None:
        raise Unavailable(_NOT_CONFIRMED)
    if outcome.refusal:
        raise _explained(visit, before, Refused(outcome.refusal, outcome.message))


def _done(visit: Visit, before: RefundView, command: Command) -> Response:
    if command.action != "answer":  # After an answer, the decision is still to come.
        visit.ledger.queues.release(before.refund_id, visit.person.name)
    after = visit.ledger.refunds.get(before.refund_id)
    return visit.go(f"/refunds/{before.refund_id}", "good", decisions.outcome(before, after, command))


def _explained(visit: Visit, view: RefundView, refusal: Refused) -> Refused:
    return decisions.explained(visit.ledger, view, visit.person.name, refusal, "Reload the page to see it.")
