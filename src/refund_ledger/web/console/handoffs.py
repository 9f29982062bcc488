"""A conversation that was handed to a person, who may start a refund for it."""

import uuid
from contextlib import suppress
from itertools import count
from typing import Any

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.common.values import Id, Label, Value, parse
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.requests.proposal import Proposal, parse_proposal
from ledger.services.guardrails import GUEST
from ledger.services.refund_view import RefundView
from refund_ledger.web.console import forms
from refund_ledger.web.console.orders import order_facts, stream_of
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()


class _Typed(Value):
    order: Id | None = None
    note: Label | None = None


@router.get("/cases/{case_id}")
def show_case(visit: Visiting, case_id: Id, order: Label = "") -> Response:
    return _page(visit, visit.ledger.customers.case(case_id), order.strip() or None)


@router.post("/cases/{case_id}/close")
def close_case(visit: Visiting, case_id: Id) -> Response:
    try:
        visit.ledger.customers.close_case(case_id, _typed(visit).note, visit.person.name)
    except Refused as refusal:
        return visit.go(f"/cases/{case_id}", "bad", str(refusal))
    return visit.go(f"/cases/{case_id}", "good", "The case is closed.")


@router.post("/cases/{case_id}/refund")
async def start_refund(visit: Visiting, case_id: Id) -> Response:
    case = await run_in_threadpool(visit.ledger.customers.case, case_id)
    try:
        view = await run_in_threadpool(_start, visit, case)
    except Refused as refusal:
        return visit.go(f"/cases/{case_id}", "bad", str(refusal))
    except BadInput as error:
        return await run_in_threadpool(_page, visit, case, _typed(visit).order, str(error))
    if view.refund.is_open:
        await visit.console.waker(view.refund)
    path = f"/refunds/{view.refund_id}"
    if view.refund.status == "blocked":
        return visit.go(path, "bad", "The refund is blocked, so the case stays open.")
    if view.refund.request.started_by != visit.person.name:
        return visit.go(path, "bad", "Not started: this refund had already been asked for.")
    with suppress(Refused):  # A double click finds it closed.
        await run_in_threadpool(visit.ledger.customers.close_case, case_id, None, visit.person.name)
    return visit.go(path, "good", "The refund is started and the case closed. Someone else must approve it.")


def _start(visit: Visit, case: dict[str, Any]) -> RefundView:
    form, typed = visit.form, _typed(visit)
    state = _order_of(visit, case, typed.order)
    if state is None:
        raise BadInput("Choose one of this customer's orders.")
    request_id = _request_id(case, forms.whole_number(form, "attempt"))
    sent_before = any(
        (refund.request.request_id, refund.request.started_by) == (request_id, visit.person.name)
        for refund in state.refunds.values()
    )
    if not (case["is_open"] or sent_before):
        raise Refused("wrong_status", "Not started: the case is already closed.")
    proposal = parse_proposal(
        {
            "request_id": request_id,
            "order_id": state.order.order_id,
            "customer_id": state.order.customer_id,
            "conversation_id": case["conversation_id"],
            "reason": form.get("reason"),
            "items": forms.items(form, [line.line_id for line in state.order.lines]),
            "shipping": "shipping" in form,
            "amount": forms.amount(form, state.order.currency),
            "evidence": case.get("evidence", []),
            "summary": typed.note,
            "customer_message": case.get("customer_message"),
        }
    )
    assert isinstance(proposal, Proposal)
    answer = visit.ledger.intake.start(proposal, f"refund-{uuid.uuid4()}", visit.person.name)
    if isinstance(answer, Verdict):
        if "request_conflict" in answer.reasons:
            raise Refused("request_conflict", "Not started: another refund was started for this case first.")
        raise BadInput(answer.message)
    return answer


def _request_id(case: dict[str, Any], attempt: int) -> str:
    """Everyone who opened the case at the same point sends the same id, so a race starts one refund."""
    return f"{case['case_id']}-{attempt}"


def _order_of(visit: Visit, case: dict[str, Any], order_id: str | None) -> OrderState | None:
    """A guest has no orders of their own, so the page warns that nobody has vouched for them."""
    with suppress(NotFound):
        orders = visit.ledger.orders
        state = orders.get(orders.identify(order_id or case["order_id"] or ""))
        if case["customer_id"] == state.order.customer_id or case["customer_id"].startswith(GUEST):
            return state
    return None


def _typed(visit: Visit) -> _Typed:
    return parse(_Typed, {name: visit.form.get(name) for name in _Typed.model_fields})


def _page(visit: Visit, case: dict[str, Any], order_id: str | None, problem: str | None = None) -> Response:
    ledger, state = visit.ledger, _order_of(visit, case, order_id)
    used = state.requests if state else {}
    return visit.page(
        "case.html",
        422 if problem else 200,
        case=case,
        attempt=next(n for n in count() if _request_id(case, n) not in used),
        is_guest=case["customer_id"].startswith(GUEST),
        asked_order=order_id or case["order_id"],
        reasons=list(ledger.admin.state().policy.reasons),
        claimant=ledger.queues.claimants([case["case_id"]]).get(case["case_id"]),
        **(order_facts(ledger, state, stream_of(ledger, state.order.order_id)) if state else {"order": None}),
        **({"notice": ["bad", problem]} if problem else {}),
    )
