"""Queues and claims."""

from dataclasses import replace
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Response
from fastapi.responses import RedirectResponse

from ledger.autonomy import audits, second_looks
from ledger.domain.common.errors import NotFound
from ledger.domain.common.values import Id, Label
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.services.queues import PAGE
from ledger.store.projections import CaseRow, RefundRow
from ledger.store.queries.queues import HANDOFFS, Filter
from refund_ledger.presentation.decisions import describe_in_queue
from refund_ledger.web.console.rendering import AUDITS, QUEUE_TITLES, SECOND_LOOKS
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()

UNREADABLE = "Its record cannot be read. Do not pay it."


@router.get("/")
def home() -> Response:
    return RedirectResponse("/console/queues/review")


def _filter(visit: Visiting, reason: Label = "", claimed: Literal["", "me", "nobody"] = "") -> Filter:
    return Filter(reason, {"me": visit.person.name, "nobody": ""}.get(claimed))


Filtering = Annotated[Filter, Depends(_filter)]


@router.get("/queues/{queue}")
def show_queue(visit: Visiting, queue: str, wanted: Filtering, after: Label = "") -> Response:
    rows = _rows(visit, queue, replace(wanted, after=after), PAGE + 1)
    refunds, skipping = (
        [row for row in rows[:PAGE] if isinstance(row, RefundRow)],
        visit.ledger.store.skipping(),
    )
    read = visit.ledger.refunds.to_pay_by_hand if queue == "payout" else visit.ledger.refunds.each
    notes = {row.refund_id: list(describe_in_queue(view)) for row, view in read(refunds, skipping)}
    filters = {name: visit.request.query_params.get(name, "") for name in ("reason", "claimed")}
    # A page opened without these goes on with its own queue, unfiltered.
    is_own_queue = queue in ("review", "blocked", "goods", "payout", "trouble", HANDOFFS)
    place = {"queue": queue} | {name: value for name, value in filters.items() if value}
    shows_judges = queue == SECOND_LOOKS and visit.person.is_senior
    return visit.page(
        "queue.html",
        queue=queue,
        rows=rows[:PAGE],
        more=len(rows) > PAGE,
        claimants=visit.ledger.queues.claimants([row[0] for row in rows]),
        case_reasons=visit.ledger.customers.reasons(
            (row for row in rows if isinstance(row, CaseRow)), skipping
        ),
        notes={row.refund_id: [UNREADABLE] for row in refunds} | notes,
        reasons=[] if queue == HANDOFFS else list(visit.ledger.admin.state().policy.reasons),
        first_judges=second_looks.by_first_judge(visit.ledger.store) if shows_judges else [],
        wanted=filters,
        after=after,
        onward="" if is_own_queue and len(place) == 1 else f"?{urlencode(place)}",
    )


@router.get("/queues/{queue}/next")
def next_in_queue(visit: Visiting, queue: str, wanted: Filtering, after: Id) -> Response:
    """The next that no colleague has claimed, going round to the start."""
    for start in (after, None):
        rows = _rows(visit, queue, replace(wanted, after=start), PAGE * 4)
        # A claim is on the refund, and says nothing of who takes its second look.
        claimants = {} if queue == SECOND_LOOKS else visit.ledger.queues.claimants([row[0] for row in rows])
        for subject_id, *_ in rows:
            if subject_id != after and claimants.get(subject_id, visit.person.name) == visit.person.name:
                path = f"/{SECOND_LOOKS}/{subject_id}" if queue == SECOND_LOOKS else _path(subject_id)
                return RedirectResponse(visit.address(path), 303)
    return visit.go(f"/queues/{queue}", "good", "Nothing else is free in this queue.")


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
) -> list[RefundRow] | list[CaseRow] | list[DecisionOutcome] | list[second_looks.Waiting]:
    if queue not in QUEUE_TITLES:
        raise NotFound("There is no such queue.")
    if queue == AUDITS:
        return audits.waiting(visit.ledger.store, wanted.after or None, limit)
    if queue == SECOND_LOOKS:
        return second_looks.waiting(visit.ledger.store, visit.person, wanted.after or None, limit)
    queues = visit.ledger.queues
    return queues.handoffs(wanted, limit) if queue == HANDOFFS else queues.refunds(queue, wanted, limit)


def _require(visit: Visit, subject_id: str) -> None:
    look_up = visit.ledger.customers.case if subject_id.startswith("case_") else visit.ledger.refunds.get
    look_up(subject_id)


def _path(subject_id: str) -> str:
    return f"/{'cases' if subject_id.startswith('case_') else 'refunds'}/{subject_id}"
