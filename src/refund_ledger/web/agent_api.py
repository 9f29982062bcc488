"""The agent's tools and the host's guardrails over HTTP."""

from decimal import Decimal
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.values import Id, Text, Value, parse
from ledger.domain.decisions.reply_check import ReplyFlag
from ledger.services import Ledger
from ledger.services.guardrails import Screened
from ledger.tokens import Session
from refund_ledger.tools.catalogue import TOOLS, Tool, plain_schema
from refund_ledger.tools.results import Failure
from refund_ledger.tools.toolbox import Toolbox
from refund_ledger.web.credentials import require_host, require_session
from refund_ledger.web.requests import as_json, bounded_body

_STATUSES = {
    "sign_in_required": 403,
    "order_not_found": 404,
    "refund_not_found": 404,
    "too_many_calls": 429,
    "too_many_attempts": 429,
    "rate_limited": 429,
    "unavailable": 503,
    "order_unavailable": 503,
}
ERRORS: dict[int | str, dict[str, Any]] = {
    "default": {"model": Failure, "description": "Why not, and what to do next."}
}


class Words(Value):
    customer_id: Id | None = Field(None, description="Left out for a guest.")
    conversation_id: Id
    text: Text

    @property
    def session(self) -> Session:
        return Session(customer_id=self.customer_id, conversation_id=self.conversation_id)


class Message(Words):
    confidence: Annotated[Decimal, Field(ge=0, le=1)] | None = None


class ReplyCheck(Value):
    ok: bool
    flags: list[ReplyFlag]


def router(ledger: Ledger, toolbox: Toolbox) -> APIRouter:
    routes = APIRouter(prefix="/v1", responses=ERRORS)
    for tool in TOOLS.values():
        _add_tool(routes, tool, toolbox)
    for_hosts: dict[str, Any] = {"tags": ["guardrails"], "dependencies": [Depends(require_host)]}

    @routes.post("/screen", operation_id="screen", openapi_extra=body_of(Message), **for_hosts)
    async def screen(request: Request) -> Screened:
        """Call it with each customer message, before the model sees it."""
        message = parse(Message, as_json(await bounded_body(request)))
        return await run_in_threadpool(
            ledger.guardrails.screen, message.session, message.text, message.confidence
        )

    @routes.post("/check-reply", operation_id="check_reply", openapi_extra=body_of(Words), **for_hosts)
    async def check_reply(request: Request) -> ReplyCheck:
        """Call it with each reply, before the customer sees it."""
        reply = parse(Words, as_json(await bounded_body(request)))
        flags = await run_in_threadpool(ledger.guardrails.check_reply, reply.session, reply.text)
        return ReplyCheck(ok=not flags, flags=flags)

    return routes


def body_of(model: type[BaseModel]) -> dict[str, Any]:
    """Routes read their own bodies, after the credential and within a bound, so FastAPI must be told."""
    return {
        "requestBody": {"required": True, "content": {"application/json": {"schema": plain_schema(model)}}}
    }


def _add_tool(routes: APIRouter, tool: Tool, toolbox: Toolbox) -> None:
    @routes.post(
        f"/tools/{tool.name}",
        operation_id=tool.name,
        summary=tool.name,
        description=tool.description,
        tags=["tools"],
        response_model=tool.result,
        openapi_extra=body_of(tool.arguments),
    )
    async def call(request: Request, session: Annotated[Session, Depends(require_session)]) -> JSONResponse:
        result = await toolbox.call(session, tool.name, as_json(await bounded_body(request)))
        status = _STATUSES.get(result.error, 422) if isinstance(result, Failure) else 200
        return JSONResponse(result.model_dump(mode="json"), status)
