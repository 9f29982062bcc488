"""A conversation that was handed to a person, who may add notes, start a refund for it, and close it."""

import uuid
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.common.money import show
from ledger.domain.common.values import Id, Label
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Order
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import MAX_EVIDENCE, parse_inquiry
from ledger.services.case_file import CaseFile
from ledger.services.intake import CaseRefund, Started
from ledger.services.refund_view import RefundView
from ledger.store.projections import OrderRow
from refund_ledger.presentation.cases import as_csv, case_records, condensed
from refund_ledger.web.console import forms
from refund_ledger.web.console.orders import order_facts, stream_of
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()

ORDERS_OFFERED = 20
MAX_LINK = 2_000


@router.get("/cases.csv")
def download(visit: Visiting, case: Id | None = None, customer: Id | None = None) -> Response:
    customers = visit.ledger.customers
    if case:
        customer = customers.case_file(case).row.customer_id
    return StreamingResponse(
        as_csv(case_records(customers, customer, case, visit.ledger.store.skipping())),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{case or "cases"}.csv"'},
    )


@router.get("/cases/{case_id}")
def show_case(visit: Visiting, case_id: Id, order: Label = "") -> Response:
    ledger = visit.ledger
    file, policy = ledger.customers.case_file(case_id), ledger.admin.state().policy
    choices, refunded = _choices(visit, file), {each.order_id for each in file.started}
    unsettled = [order_id for order_id in file.order_ids if order_id not in refunded]
    only = [choices[0].order_id] if len(choices) == 1 else []
    asked = next(filter(None, [order.strip(), *unsettled, *file.order_ids, *only]), None)
    state = _order_of(visit, file, asked)
    facts: dict[str, Any] = {"order": None}
    if state:
        facts = order_facts(ledger, state, stream_of(ledger, state.order.order_id))
    return visit.page(
        "case.html",
        file=file,
        conversation=condensed(file.conversation),
        asked_order=asked,
        choices=choices,
        has_other_orders=bool(state and set(unsettled) - {state.order.order_id}),
        reasons=list(policy.reasons),
        evidence_kinds=_evidence_kinds(policy),
        claimant=ledger.queues.claimants([case_id]).get(case_id),
        **facts,
    )


@router.post("/cases/{case_id}/notes")
def add_note(visit: Visiting, case_id: Id) -> Response:
    note = forms.note(visit.form, required="Write the note first.")
    visit.ledger.customers.add_note(case_id, note or "", visit.person.name)
    return visit.go(f"/cases/{case_id}", "good", "The note is added.")


@router.post("/cases/{case_id}/close")
def close_case(visit: Visiting, case_id: Id) -> Response:
    file = visit.ledger.customers.case_file(case_id)
    note = forms.note(visit.form, required="Say what was done.")
    if file.row.is_open:
        refunds = "Its refunds go on as they are." if file.refunds else "It has no refund."
        visit.confirm(f"Close this case? {refunds} A closed case cannot be opened again.", "Close the case")
    visit.ledger.customers.close_case(case_id, note, visit.person.name)
    return visit.go(f"/cases/{case_id}", "good", "The case is closed.")


@router.post("/cases/{case_id}/refund")
async def start_refund(visit: Visiting, case_id: Id) -> Response:
    view, is_new = await run_in_threadpool(_start, visit, case_id)
    path = f"/refunds/{view.refund_id}"
    if view.refund.is_open:
        await visit.console.waker(view.refund)
    if not is_new:
        message = f"You had already started this refund of {_worth(view)}. No second one was made."
        return visit.go(path, "good", message)
    if view.refund.status == "blocked":
        return visit.go(path, "bad", f"The policy blocks this refund of {_worth(view)}. The case stays open.")
    case = "stays open" if "keep_open" in visit.form else "is closed"
    message = f"A refund of {_worth(view)} is started, and the case {case}. Someone else must approve it."
    return visit.go(path, "good", message)


def _start(visit: Visit, case_id: str) -> Started:
    asked = _asked(visit, visit.ledger.customers.case_file(case_id))
    if visit.must_ask:
        preview = visit.ledger.intake.preview(asked)
        if not preview.is_new:
            return preview
        visit.confirm(_question(preview.view, asked), "Start the refund")
    return visit.ledger.intake.start_for_case(asked, f"refund-{uuid.uuid4()}")


def _asked(visit: Visit, file: CaseFile) -> CaseRefund:
    form, policy = visit.form, visit.ledger.admin.state().policy
    # The id is quoted in the page, because it may end in a space that the form would lose.
    state = _order_of(visit, file, unquote(form.get("order", "")) or file.row.order_id)
    if state is None:
        raise BadInput("Choose one of this customer's orders.")
    if form.get("reason") not in policy.reasons:
        raise BadInput("Choose one of the policy's reasons. If it has just changed, reload the page.")
    order, added = state.order, _evidence_added(form, policy)
    items, amount = _items(form, order), forms.amount(form, order.currency)
    if not (items or amount or "shipping" in form):
        raise BadInput("Say what to refund: some units, the shipping or an amount.")
    inquiry = parse_inquiry(
        {
            "order_id": order.order_id,
            "customer_id": order.customer_id,
            "conversation_id": file.conversation_id,
            "reason": form["reason"],
            "items": items,
            "shipping": "shipping" in form,
            "amount": amount,
            "additional": "additional" in form,
            "evidence": [*added, *file.handoff.get("evidence", [])][:MAX_EVIDENCE],
            "summary": forms.note(form),
            "customer_message": file.handoff.get("customer_message"),
        }
    )
    return CaseRefund(
        file.row,
        inquiry,
        visit.person.name,
        refunds_seen=forms.whole_number(form, "attempt"),
        evidence_added=tuple(each["kind"] for each in added),
        closes="keep_open" not in form,
    )


def _items(form: dict[str, str], order: Order) -> list[dict[str, object]]:
    for position, line in enumerate(order.lines):
        if (units := forms.whole_number(form, f"units-{position}")) > line.quantity:
            raise BadInput(f"The order has {line.quantity} of {line.name or line.line_id}, not {units:,}.")
    return forms.items(form, [line.line_id for line in order.lines])


def _evidence_kinds(policy: Policy) -> list[str]:
    """Those that the policy can ask for. Any refund may have a photo."""
    terms = (*policy.reasons.values(), *(rule.set.values for rule in policy.rules))
    return sorted({"photo", *(kind for each in terms for kind in each.evidence)})


def _evidence_added(form: dict[str, str], policy: Policy) -> list[dict[str, str]]:
    typed = ((kind, form.get(f"evidence-{n}")) for n, kind in enumerate(_evidence_kinds(policy)))
    added = [{"kind": kind, "ref": ref} for kind, ref in typed if ref]
    if any(len(each["ref"]) > MAX_LINK or not each["ref"].isprintable() for each in added):
        raise BadInput(f"Give evidence as a link or a reference of at most {MAX_LINK:,} characters.")
    return added


def _question(view: RefundView, asked: CaseRefund) -> str:
    refund, order = view.refund, view.state.order
    lines = order.lines_by_id
    what = [f"{item.quantity} of {lines[item.line_id].name or item.line_id}" for item in refund.request.items]
    what += ["shipping"] * refund.request.shipping
    sentences = [f"Start a refund of {_worth(view)} on order {order.order_id}?"]
    if what:
        sentences.append(f"It is for {', '.join(what)}.")
    if refund.fees:
        sentences.append(f"That is after {show(refund.fees, order.currency)} of fees.")
    if refund.status == "blocked":
        why = " ".join(finding.detail for finding in refund.findings if finding.kind == "policy")
        sentences.append(f"The policy will block it, unless a senior reviewer grants an exception. {why}")
    else:
        sentences.append("Someone else must approve it.")
    closes = asked.closes and refund.status != "blocked"
    return "\n".join([*sentences, "The case will be closed." if closes else "The case stays open."])


def _worth(view: RefundView) -> str:
    is_a_ceiling = view.refund.terms is not None and view.refund.terms.needs_an_amount
    return "up to " * is_a_ceiling + show(view.refund.amount, view.state.order.currency)


def _choices(visit: Visit, file: CaseFile) -> list[OrderRow] | list[Order]:
    """A guest has no orders of their own, so they are offered those that the conversation named."""
    if not file.is_guest:
        return visit.ledger.customers.latest_orders(file.row.customer_id, ORDERS_OFFERED)
    named = list(dict.fromkeys([*file.order_ids, *file.orders_looked_up]))[:ORDERS_OFFERED]
    return [state.order for order_id in named if (state := _order_of(visit, file, order_id))]


def _order_of(visit: Visit, file: CaseFile, order_id: str | None) -> OrderState | None:
    if order_id and "\0" not in order_id:
        with suppress(NotFound):
            orders = visit.ledger.orders
            state = orders.get(orders.identify(order_id))
            if file.is_guest or file.row.customer_id == state.order.customer_id:
                return state
    return None
