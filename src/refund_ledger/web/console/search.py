"""Search by what a caller says."""

from contextlib import suppress
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from ledger.domain.common.errors import NotFound
from ledger.domain.common.values import Label
from ledger.services.queues import PAGE
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


@router.get("/search")
def search(visit: Visiting, q: Label = "", before: Label = "") -> Response:
    ledger, wanted = visit.ledger, q.strip()
    with suppress(NotFound):
        if wanted.upper().startswith("RMA-"):
            wanted = ledger.refunds.by_rma(wanted)
        if wanted.startswith("rf_"):
            ledger.refunds.get(wanted)
            return RedirectResponse(f"/console/refunds/{wanted}", 303)
        if wanted.startswith("case_"):
            ledger.customers.case(wanted)
            return RedirectResponse(f"/console/cases/{wanted}", 303)
    order = None
    with suppress(NotFound):
        order = ledger.orders.get(ledger.orders.identify(wanted)).order
    rows = ledger.queues.latest("customer_id", wanted, before or None, PAGE + 1)
    if order and not rows:
        return RedirectResponse(f"/console/order?id={quote(order.order_id, safe='')}", 303)
    return visit.page("search.html", q=wanted, order=order, rows=rows[:PAGE], more=len(rows) > PAGE)
