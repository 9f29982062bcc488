"""Puts the web app together, and serves it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from ledger.domain.errors import Unavailable
from ledger.services import Ledger
from refund_ledger.opening import open_ledger
from refund_ledger.settings import Settings
from refund_ledger.web import stripe_webhook


def create_app(ledger: Ledger, settings: Settings) -> FastAPI:
    # FastAPI's documentation pages load their scripts from another host.
    app = FastAPI(title="Refund Ledger", docs_url=None, redoc_url=None)
    app.include_router(stripe_webhook.router(ledger, settings))

    @app.get("/", include_in_schema=False)
    def about() -> dict[str, object]:
        return {"service": "refund-ledger", "simulated_money": settings.simulated}

    @app.exception_handler(Unavailable)
    def unavailable(request: Request, error: Unavailable) -> JSONResponse:
        return JSONResponse({"detail": "The ledger is not available. Try again."}, 503)

    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The process that hosts it decides when everything stops.


@asynccontextmanager
async def running_web(settings: Settings, listener: socket.socket) -> AsyncIterator[None]:
    with open_ledger(settings) as ledger:
        config = uvicorn.Config(
            create_app(ledger, settings), log_config=None, access_log=False, timeout_graceful_shutdown=5
        )
        server = _Server(config)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield
        finally:
            server.should_exit = True
            await serving
