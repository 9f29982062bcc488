"""What the shop's own application tells the ledger over HTTP, and the orders that it reads back."""

from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.common.values import Value, parse
from ledger.domain.order_stream.state import Balance
from ledger.domain.orders.order import Order
from ledger.domain.orders.order_format import OrderFormat, TrackedShipment
from ledger.domain.past.formats import ShadowReport
from ledger.domain.review.audits import OutcomeReport
from ledger.services import Ledger
from ledger.services.orders import Result
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings
from refund_ledger.shops import Format, mapping, to_record
from refund_ledger.web.agent_api import ERRORS, body_of
from refund_ledger.web.credentials import host_that_may, require_host
from refund_ledger.web.requests import MAX_ORDER_BYTES, as_json, bounded_body, path_id

Host = Annotated[str, Depends(require_host)]
# Checked by the route, so that a wrong one is answered like any other error.
FormatName = Annotated[str, Query(json_schema_extra={"enum": list(get_args(Format))})]
MAX_FIELDS_NAMED = 50


class OutcomeAttached(Value):
    refund_id: str
    is_new: bool


class DecisionHeard(Value):
    decision_id: str
    is_new: bool


class OrderTaken(Value):
    order_id: str
    result: Result
    ignored_fields: list[str]


class OrderAnswer(Order):
    """Names, addresses, links and tracking numbers are empty once the customer is erased."""

    shipments: tuple[TrackedShipment, ...] = ()
    customer_name: str | None = None
    email: str | None = None
    postal_code: str | None = None
    links: tuple[str, ...] = ()
    balance: Balance
    revision: int = Field(description="Of its refunds made elsewhere. A command's `seen` names it.")


class _Options(Value):
    format: Format


def router(ledger: Ledger, settings: Settings) -> APIRouter:
    routes = APIRouter(tags=["shop"], responses=ERRORS)

    @routes.post("/v1/outcomes", operation_id="record_outcome", openapi_extra=body_of(OutcomeReport))
    async def record_outcome(request: Request, host: Host) -> OutcomeAttached:
        """Attach a complaint or a chargeback to the refund that it follows."""
        report = parse(OutcomeReport, as_json(await bounded_body(request)))
        attached = await run_in_threadpool(ledger.outcomes.record, report, host)
        return OutcomeAttached(**attached._asdict())

    @routes.post("/v1/shadow/decisions", operation_id="record_decision", openapi_extra=body_of(ShadowReport))
    async def record_decision(request: Request, host: Host) -> DecisionHeard:
        """Say what a person decided about a request that shadow mode saw."""
        report = parse(ShadowReport, as_json(await bounded_body(request)))
        heard = await run_in_threadpool(ledger.shadow.report, report, host)
        return DecisionHeard(**heard._asdict())

    @routes.put("/orders/{order_id:path}", include_in_schema=False)
    @routes.put(
        "/v1/orders/{order_id:path}",
        operation_id="record_order",
        openapi_extra=body_of(OrderFormat),
        responses={201: {"model": OrderTaken, "description": "The order is new."}},
    )
    async def record_order(
        order_id: str, request: Request, response: Response, host: Host, format: FormatName = "ledger"
    ) -> OrderTaken:
        """Record an order, or a newer version of it. With `format`, the body is that shop's order."""
        options = parse(_Options, {"format": format.lower()})
        body = await bounded_body(request, MAX_ORDER_BYTES)
        taken = await run_in_threadpool(_take_order, ledger, settings, order_id, options.format, body)
        response.status_code = 201 if taken.result == "new" else 200
        return taken

    @routes.get(
        "/v1/orders/{order_id:path}", operation_id="get_order", dependencies=[Depends(host_that_may("read"))]
    )
    def get_order(order_id: str) -> OrderAnswer:
        """The order as it is recorded, and its balance."""
        state = ledger.orders.get(path_id(order_id))
        contact = ledger.orders.contact(state)
        tracking = dict(enumerate(contact.pop("tracking", ())))
        order = state.order.model_dump()
        for index, shipment in enumerate(order["shipments"]):
            shipment["tracking"] = tracking.get(index)
        return OrderAnswer(**order, **contact, balance=state.balance, revision=state.external.revision)

    return routes


def _take_order(ledger: Ledger, settings: Settings, order_id: str, format: Format, body: bytes) -> OrderTaken:
    ignored: set[str] = set()
    record = to_record(format, as_json(body, exact=format != "ledger"), ignored)
    if record.order_id != (order_id if format == "ledger" else mapping.order_id(order_id)):
        raise BadInput(f"order_id: the path says {order_id[:200]!r}, and the body {record.order_id!r}")
    try:
        result = ledger.orders.record(record)
    except BadInput as error:
        raise Refused("order_refused", str(error)) from None
    if settings.simulated:
        SimulatedPayments(settings).make_for([ledger.orders.get(record.order_id).order])
    return OrderTaken(
        order_id=record.order_id, result=result, ignored_fields=sorted(ignored)[:MAX_FIELDS_NAMED]
    )
