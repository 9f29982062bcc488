"""Puts the web app together, and serves it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI
from fastapi.responses import RedirectResponse

from ledger.services import Ledger
from refund_ledger.monitoring.endpoints import probes
from refund_ledger.monitoring.health import Health
from refund_ledger.monitoring.observed import observed_ledger
from refund_ledger.providers.stripe import webhook
from refund_ledger.runtime import background_loops
from refund_ledger.runtime.slack import slack_of
from refund_ledger.runtime.waker import BackgroundWaker, Waker
from refund_ledger.settings import Settings
from refund_ledger.tools.catalogue import INSTRUCTIONS
from refund_ledger.tools.toolbox import Toolbox
from refund_ledger.web import agent_api, errors, order_webhooks, refunds_api, returns_api, shop_api
from refund_ledger.web.console.app import create_console
from refund_ledger.web.mcp_endpoint import McpEndpoint


def create_app(ledger: Ledger, settings: Settings, health: Health | None = None) -> FastAPI:
    health = health or Health()
    health.started(ledger.store)
    waker = Waker(settings)
    background_waker = BackgroundWaker(waker.start)
    toolbox = Toolbox(ledger, background_waker)
    mcp = McpEndpoint(toolbox, settings.all_simulated)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with background_waker, mcp.manager.run():
            yield

    app = FastAPI(
        title="Refund Ledger",
        version="1",
        description=INSTRUCTIONS + " The money here is simulated." * settings.all_simulated,
        lifespan=lifespan,
        # FastAPI's documentation pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.state.ledger = ledger
    app.include_router(probes(health))
    app.include_router(webhook.router(ledger, settings))
    app.include_router(agent_api.router(ledger, toolbox))
    app.include_router(shop_api.router(ledger, settings))
    app.include_router(refunds_api.router(ledger, waker))
    app.include_router(returns_api.router(ledger, waker))
    app.include_router(order_webhooks.router(ledger, settings))
    app.state.chores = []
    if slack := slack_of(ledger, settings, waker):
        app.include_router(slack.router)
        app.state.chores = slack.chores
    app.add_route("/mcp", mcp, include_in_schema=False)  # type: ignore[arg-type]
    app.mount("/console", create_console(ledger, settings, waker))
    errors.answer_as_data(app)

    @app.get("/", include_in_schema=False)
    def home() -> RedirectResponse:
        return RedirectResponse("/console/")

    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The process that hosts it decides when everything stops.


@asynccontextmanager
async def running_web(
    settings: Settings, listener: socket.socket, health: Health | None = None
) -> AsyncIterator[None]:
    with observed_ledger(settings) as ledger:
        app = create_app(ledger, settings, health)
        async with background_loops.running((), app.state.chores), serving(app, listener):
            yield


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket) -> AsyncIterator[None]:
    # asyncio sets this only on sockets of its own making. Without it, many replies stall for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = _Server(uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5))
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
