"""What the shop's own application tells the ledger over HTTP."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from starlette.concurrency import run_in_threadpool

from ledger.domain.auditing import OutcomeReport
from ledger.domain.values import Value, parse
from ledger.services import Ledger
from refund_ledger.web.agent_api import ERRORS, body_of
from refund_ledger.web.credentials import require_host
from refund_ledger.web.requests import as_json, bounded_body

Host = Annotated[str, Depends(require_host)]


class OutcomeAttached(Value):
    refund_id: str
    is_new: bool


def router(ledger: Ledger) -> APIRouter:
    routes = APIRouter(tags=["shop"], responses=ERRORS)

    @routes.post("/v1/outcomes", operation_id="record_outcome", openapi_extra=body_of(OutcomeReport))
    async def record_outcome(request: Request, host: Host) -> OutcomeAttached:
        """Attach a complaint or a chargeback to the refund that it follows."""
        report = parse(OutcomeReport, as_json(await bounded_body(request)))
        attached = await run_in_threadpool(ledger.outcomes.record, report, host)
        return OutcomeAttached(**attached._asdict())

    return routes
