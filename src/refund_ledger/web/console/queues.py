"""Queues and claims."""

from collections.abc import Sequence
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from ledger.autonomy import audits
from ledger.domain.common.errors import NotFound
from ledger.domain.common.values import Id, Label
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.payments import replacements
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.services.queues import PAGE
from ledger.store.projections import CaseRow, RefundRow
from ledger.store.queries.queues import HANDOFFS, Filter
from refund_ledger.presentation.refund_terms import describe_goods
from refund_ledger.web.console.rendering import AUDITS, QUEUE_TITLES
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()


@router.get("/")
def home() -> Response:
    return RedirectResponse("/console/queues/review")


@router.get("/queues/{queue}")
def show_queue(
    visit: Visiting,
    queue: str,
    reason: Label = "",
    claimed: Literal["", "me", "nobody"] = "",
    after: Label = "",
) -> Response:
    claimant = {"me": visit.person.name, "nobody": ""}.get(claimed)
    rows = _rows(visit, queue, Filter(reason, claimant, after), PAGE + 1)
    visit.request.session["queue"] = queue
    policy = visit.ledger.admin.state().policy
    return visit.page(
        "queue.html",
        queue=queue,
        rows=rows[:PAGE],
        more=len(rows) > PAGE,
        claimants=visit.ledger.queues.claimants([row[0] for row in rows]),
        case_reasons=visit.ledger.customers.reasons(row for row in rows if isinstance(row, CaseRow)),
        goods=_goods_to_send(visit, rows[:PAGE]) if queue == "payout" else {},
        reasons=[] if queue == HANDOFFS else list(policy.reasons),
        wanted={"reason": reason, "claimed": claimed},
        after=after,
    )


@router.get("/queues/{queue}/next")
def next_in_queue(visit: Visiting, queue: str, after: Id) -> Response:
    if path := next_free(visit, queue, after):
        return RedirectResponse(f"/console{path}", 303)
    return visit.go(f"/queues/{queue}", "good", "Nothing else is free in this queue.")


def next_free(visit: Visit, queue: str, after: str) -> str | None:
    """The path of the next that no colleague has claimed, going round to the start."""
    for start in (after, None):
        rows = _rows(visit, queue, Filter(after=start), PAGE * 4)
        claimants = visit.ledger.queues.claimants([row[0] for row in rows])
        for subject_id, *_ in rows:
            if subject_id != after and claimants.get(subject_id, visit.person.name) == visit.person.name:
                return _path(subject_id)
    return None


@router.post("/claims/{subject_id}")
def claim(visit: Visiting, subject_id: Id) -> Response:
    _require(visit, subject_id)
    queues, name = visit.ledger.queues, visit.person.name
    if "release" in visit.form:
        queues.release(subject_id, name)
        return visit.go(_path(subject_id), "good", "Released for others.")
    holder = queues.claim(subject_id, name)
    if holder != name:
        return visit.go(_path(subject_id), "bad", f"{holder} claimed this first.")
    return visit.go(_path(subject_id), "good", "It is yours for 30 minutes.")


def _rows(
    visit: Visit, queue: str, wanted: Filter, limit: int
) -> list[RefundRow] | list[CaseRow] | list[DecisionOutcome]:
    if queue not in QUEUE_TITLES:
        raise NotFound("There is no such queue.")
    if queue == AUDITS:
        return audits.waiting(visit.ledger.store, wanted.after or None, limit)
    queues = visit.ledger.queues
    return queues.handoffs(wanted, limit) if queue == HANDOFFS else queues.refunds(queue, wanted, limit)


def _goods_to_send(visit: Visit, rows: Sequence[object]) -> dict[str, str]:
    ids = (row.refund_id for row in rows if isinstance(row, RefundRow) and row.refund_to == REPLACEMENT)
    return {
        view.refund_id: describe_goods(replacements.to_send(view.state.order, view.refund))
        for view in map(visit.ledger.refunds.get, ids)
    }


def _require(visit: Visit, subject_id: str) -> None:
    look_up = visit.ledger.customers.case if subject_id.startswith("case_") else visit.ledger.refunds.get
    look_up(subject_id)


def _path(subject_id: str) -> str:
    return f"/{'cases' if subject_id.startswith('case_') else 'refunds'}/{subject_id}"
