"""Returns over HTTP, for a warehouse. It is told what should be in the box, and nothing of the customer."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import Refused
from ledger.domain.common.values import Value, parse
from ledger.domain.decisions import returns
from ledger.domain.orders.order import Item
from ledger.domain.orders.order_format import Items
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from refund_ledger.runtime.waker import Waker
from refund_ledger.web.agent_api import ERRORS, body_of
from refund_ledger.web.credentials import host_that_may
from refund_ledger.web.requests import as_json, bounded_body, path_id

Warehouse = Annotated[str, Depends(host_that_may("receive_returns"))]
ReturnStatus = Literal["expected", "on_hold", "received", "closed"]
# A refund that goes back to review keeps its RMA, and expects its goods again once it is approved.
_UNTIL_RECEIVED: dict[str, ReturnStatus] = {"awaiting_return": "expected", "awaiting_review": "on_hold"}


class Arrival(Value):
    # To the rules, no items means all. A list that is empty must not pay for an empty box.
    items: Annotated[Items, Field(min_length=1)] = Field(
        default_factory=tuple, description="The units that arrived. Leave it out if all did."
    )


class ExpectedItem(Item):
    sku: str | None
    name: str | None


class Return(Value):
    rma: str
    refund_id: str
    order_id: str
    status: ReturnStatus
    expires_at: datetime | None
    items: list[ExpectedItem]
    received: list[Item]

    @classmethod
    def of(cls, view: RefundView) -> Self:
        refund, order = view.refund, view.state.order
        items = []
        for item in returns.terms_of(refund, view.context.policy_at(refund.policy_version)).to_return:
            line = order.lines_by_id.get(item.line_id)
            items.append(
                ExpectedItem(**dict(item), sku=line.sku if line else None, name=line.name if line else None)
            )
        return cls(
            rma=str(refund.rma),
            refund_id=refund.refund_id,
            order_id=order.order_id,
            status=_UNTIL_RECEIVED.get(refund.status, "closed") if refund.received is None else "received",
            expires_at=refund.rma_expires_at,
            items=items,
            received=list(refund.received or ()),
        )


def router(ledger: Ledger, wake: Waker) -> APIRouter:
    routes = APIRouter(prefix="/v1/returns", tags=["returns"], responses=ERRORS)

    @routes.get("/{rma}", operation_id="get_return", dependencies=[Depends(host_that_may("find_returns"))])
    def get_return(rma: str) -> Return:
        """What should come back under this RMA, and what has."""
        return Return.of(ledger.refunds.get_return(path_id(rma)))

    @routes.post("/{rma}/receive", operation_id="receive_return", openapi_extra=body_of(Arrival))
    async def receive_return(rma: str, request: Request, warehouse: Warehouse) -> Return:
        """Record what arrived, which pays for those units and releases the rest. Needs a warehouse's key."""
        arrival = parse(Arrival, as_json(await bounded_body(request)))
        found = await run_in_threadpool(ledger.refunds.get_return, path_id(rma))
        outcome, view = await run_in_threadpool(
            ledger.refunds.receive, found.refund_id, arrival.items, warehouse
        )
        if outcome.refusal:
            raise Refused(outcome.refusal, outcome.message)
        await wake(view.refund)
        return Return.of(view)

    return routes
