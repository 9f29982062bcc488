"""Refunds over HTTP, for a host. The ledger decides here, and the workflow is woken afterwards."""

import base64
import logging
import uuid
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field, RootModel
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, InvariantBroken
from ledger.domain.common.values import Name, Value, parse, require_unique
from ledger.domain.order_stream.refund import Outcome, Queue, Status
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.requests.proposal import Confirmation, Proposal
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from refund_ledger.runtime.waker import Waker
from refund_ledger.tools.catalogue import plain_schema
from refund_ledger.web.agent_api import ERRORS, body_of
from refund_ledger.web.credentials import host_that_may, require_host
from refund_ledger.web.requests import as_json, bounded_body, path_id

log = logging.getLogger(__name__)


class Listing(Value):
    order_id: Name | None = None
    customer_id: Name | None = None
    status: Status | None = None
    queue: Queue | None = None
    limit: Annotated[int, Field(ge=1, le=500)] = 50
    after: Name | None = None


class RefundPage(Value):
    data: list[Verdict]
    next: str | None
    unreadable: list[str] = Field(
        [], description="Ids of refunds that belong on this page, and cannot be read."
    )


class SignedCommand(BaseModel):
    token: str = Field(description="A command, signed by a reviewer.")


class Refusal(Value):
    code: str
    message: str


class Decision(Verdict):
    accepted: bool
    refusal: Refusal | None


def router(ledger: Ledger, wake: Waker) -> APIRouter:
    routes = APIRouter(prefix="/v1/refunds", tags=["refunds"], responses=ERRORS)
    acting, reading = [Depends(require_host)], [Depends(host_that_may("read"))]
    proposals = body_of(RootModel[Proposal | Confirmation])

    @routes.post("", operation_id="create_refund", dependencies=acting, openapi_extra=proposals)
    async def create_refund(request: Request) -> Verdict:
        """Propose a refund, or confirm a quote. A block is a verdict, and so is a malformed proposal."""
        document = (await bounded_body(request)).decode(errors="replace")
        answer = await run_in_threadpool(ledger.intake.propose, document, f"refund-{uuid.uuid4()}")
        if isinstance(answer, Verdict):
            return answer
        if answer.refund.is_open:
            await wake(answer.refund)
        return answer.verdict

    @routes.get("", operation_id="list_refunds", dependencies=reading, openapi_extra=_query_of(Listing))
    def list_refunds(request: Request) -> RefundPage:
        """The refunds that match every filter, oldest first. `after` takes the `next` of the page before."""
        require_unique("query", (name[:60] for name, _ in request.query_params.multi_items()))
        listing = parse(Listing, dict(request.query_params))
        filters = listing.model_dump(exclude={"limit", "after"}, exclude_none=True)
        after = _refund_at(listing.after) if listing.after else None
        views, skipped, last = ledger.refunds.page(filters, after, listing.limit)
        cursor = _cursor(last) if last else None
        return RefundPage(data=[view.verdict for view in views], next=cursor, unreadable=skipped)

    @routes.get("/{refund_id}", operation_id="get_refund", dependencies=reading)
    def get_refund(refund_id: str) -> Verdict:
        """The verdict as it stands."""
        return ledger.refunds.get(path_id(refund_id)).verdict

    @routes.post(
        "/{refund_id}/commands",
        operation_id="decide",
        dependencies=acting,
        openapi_extra=body_of(SignedCommand),
    )
    async def decide(refund_id: str, request: Request) -> Decision:
        """Present a reviewer's signed command. Sending the same token again gives its first outcome."""
        body = as_json(await bounded_body(request))
        # As over Temporal, anything but {"token": "…"} is refused like any other bad token.
        token = body.get("token") if isinstance(body, dict) else None
        outcome, view = await run_in_threadpool(
            _present, ledger, path_id(refund_id), token if isinstance(token, str) else ""
        )
        refusal = Refusal(code=outcome.refusal, message=outcome.message) if outcome.refusal else None
        if refusal is None:
            await wake(view.refund)
        return Decision(**dict(view.verdict), accepted=refusal is None, refusal=refusal)

    return routes


def _present(ledger: Ledger, refund_id: str, token: str) -> tuple[Outcome, RefundView]:
    try:
        return ledger.refunds.present(refund_id, token)
    except InvariantBroken as error:
        log.exception("A command was stopped by an invariant.")
        return Outcome("invariant_broken", str(error)), ledger.refunds.get(refund_id)


def _cursor(refund_id: str) -> str:
    return base64.urlsafe_b64encode(refund_id.encode()).decode().rstrip("=")


def _refund_at(cursor: str) -> str:
    try:
        return path_id(base64.urlsafe_b64decode(cursor + "==").decode())
    except (ValueError, BadInput):
        raise BadInput("after: is not a cursor of this ledger") from None


def _query_of(model: type[BaseModel]) -> dict[str, Any]:
    """The route reads its own query, so that a wrong one is answered like any other error."""
    return {
        "parameters": [
            # A query has no null, which is the second choice of an optional field.
            {"name": name, "in": "query", "schema": field.get("anyOf", [field])[0]}
            for name, field in plain_schema(model)["properties"].items()
        ]
    }
