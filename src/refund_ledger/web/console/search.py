"""Search by what a caller says."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from ledger.domain.common.errors import BadInput
from ledger.services.search import MAX_LENGTH, Found
from refund_ledger.web.console.visit import Visiting

router = APIRouter()

Page = Annotated[int, Query(ge=1)]


@router.get("/search")
def search(visit: Visiting, q: str = "", page: Page = 1) -> Response:
    try:
        found = visit.ledger.search.find(q, page)
    except BadInput as error:
        return visit.page("search.html", 400, q=q[:MAX_LENGTH], found=None, notice=["bad", str(error)])
    if found.count == 1 and found.is_exact:
        return RedirectResponse(f"/console{_path_of_the_only(found)}", 303)
    return visit.page("search.html", q=q.strip(), found=found if q.strip() else None)


def _path_of_the_only(found: Found) -> str:
    if found.customers:
        return f"/customer?{urlencode({'id': found.customers[0].customer_id})}"
    if found.orders:
        return f"/order?{urlencode({'id': found.orders[0].row.order_id})}"
    return f"/cases/{found.cases[0].case_id}" if found.cases else f"/refunds/{found.refunds[0].row.refund_id}"
