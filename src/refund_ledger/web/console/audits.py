"""Judging a refund that was drawn for audit. No money moves, so it needs no workflow."""

from fastapi import APIRouter, Response

from ledger.domain.common.values import Id, parse
from ledger.domain.requests.commands import Command
from refund_ledger.web.console import forms
from refund_ledger.web.console.queues import next_free
from refund_ledger.web.console.rendering import AUDITS
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


@router.post("/audits/{refund_id}")
def judge(visit: Visiting, refund_id: Id) -> Response:
    given = {
        "action": "audit",
        "refund_id": refund_id,
        "amount": forms.whole_number(visit.form, "shown"),
        "agrees": {"yes": True, "no": False}.get(visit.form.get("agrees", "")),
        "note": visit.form.get("note"),
    }
    outcome, standing = visit.ledger.refunds.present(refund_id, visit.sign(parse(Command, given)))
    if outcome.refusal:
        return visit.go(f"/refunds/{refund_id}", "bad", f"Not accepted. {outcome.message}")
    visit.ledger.queues.release(refund_id, visit.person.name)
    visit.request.session["queue"] = AUDITS
    judgement = "right" if standing.refund.audit_agrees else "wrong"
    done = f"You judged the refund on order {standing.state.order.order_id} {judgement}."
    if path := next_free(visit, AUDITS, refund_id):
        return visit.go(path, "good", f"{done} This is the next.")
    return visit.go(f"/queues/{AUDITS}", "good", f"{done} No other audit is free.")
