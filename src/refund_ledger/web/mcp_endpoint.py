"""MCP over streamable HTTP. It keeps no state, so any server process can take any request."""

from fastapi import Request
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from ledger.tokens import Session
from refund_ledger.tools.mcp_server import Context, mcp_server
from refund_ledger.tools.toolbox import Toolbox
from refund_ledger.web.credentials import require_session, session_bearer
from refund_ledger.web.requests import MAX_BYTES


class McpEndpoint:
    def __init__(self, toolbox: Toolbox, simulated: bool) -> None:
        server = mcp_server(toolbox, _session_of, simulated)
        self.manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BYTES
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        request.state.customer_session = await run_in_threadpool(
            require_session, request, await session_bearer(request)
        )
        await self.manager.handle_request(scope, receive, send)


def _session_of(context: Context) -> Session:
    assert context.request is not None
    session: Session = context.request.state.customer_session
    return session
