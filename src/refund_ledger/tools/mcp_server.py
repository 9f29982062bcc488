"""The tools over MCP."""

import json
from collections.abc import Callable
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ledger.tokens import Session
from refund_ledger.tools.catalogue import INSTRUCTIONS, TOOLS
from refund_ledger.tools.results import Failure
from refund_ledger.tools.toolbox import Toolbox

Context = ServerRequestContext[Any, Any]


def mcp_server(toolbox: Toolbox, session_of: Callable[[Context], Session], simulated: bool) -> Server[Any]:
    """The low-level server, because the toolbox validates arguments and counts a bad call as a failure."""

    async def list_tools(context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=False),
            )
            for tool in TOOLS.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        result = await toolbox.call(session_of(context), call.name, call.arguments or {})
        data = result.model_dump(mode="json")
        text = types.TextContent(type="text", text=json.dumps(data))
        return types.CallToolResult(
            content=[text], structured_content=data, is_error=isinstance(result, Failure)
        )

    title = "Refund Ledger" + (" (simulated money)" if simulated else "")
    return Server(
        "refund-ledger",
        title=title,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(toolbox: Toolbox, session: Session, simulated: bool) -> None:
    server = mcp_server(toolbox, lambda _: session, simulated)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
