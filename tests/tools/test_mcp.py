"""The official MCP client, over both transports, with a real worker paying."""

import os
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from ledger.tokens import Session
from refund_ledger.tools.catalogue import TOOLS
from tests.support.waiting import eventually


@asynccontextmanager
async def over_stdio(shop, web, mode):
    arguments = ["-m", "refund_ledger", "mcp", "--customer", "ann"]
    async with Client(
        StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)), mode=mode
    ) as client:
        yield client


@asynccontextmanager
async def over_http(shop, web, mode):
    token = shop.key("host").mint_session(Session(customer_id="ann", conversation_id="chat-7"))
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http,
        Client(streamable_http_client(f"{web}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("connect", "mode"), [(over_stdio, "auto"), (over_http, "auto"), (over_http, "legacy")]
)
async def test_status_quote_confirm_and_where_is_my_refund(shop, worker, web, connect, mode):
    shop.add_order()
    async with connect(shop, web, mode) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS)
        order = await call("get_order_status", order_id="1001")
        items = [{"line_id": order["items"][0]["line_id"], "quantity": 1}]
        quote = await call("check_return_eligibility", order_id="1001", reason="damaged", items=items)
        confirmed = await call("create_return", quote_id=quote["quote_id"])
        await eventually(lambda: shop.balance().refunded)
        [refund] = (await call("get_refund_status"))["refunds"]
        mistake = await client.call_tool("propose_refund", {"order_id": 7})

    assert (quote["amount"], confirmed["status"], refund["status"]) == (3000, "approved", "succeeded")
    assert refund["bank_reference"] == shop.stripe.refunds()[0]["destination_details"]["card"]["reference"]
    assert (mistake.is_error, mistake.structured_content["error"]) == (True, "invalid_arguments")
