"""Puts the console together, with its cookie, its headers and its error pages."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

from ledger.domain.common.errors import BadInput, LedgerError, NotFound, Refused
from ledger.services import Ledger
from ledger.services.sign_ins import LIFETIME
from ledger.store.connection import CommitUnknown, DatabaseDown
from ledger.tokens import SigningKey
from refund_ledger.keys import key_path, load_key
from refund_ledger.runtime.enrolment import CONSOLE
from refund_ledger.runtime.waker import Waker
from refund_ledger.settings import Settings
from refund_ledger.web.console import (
    autonomy,
    connections,
    customers,
    dashboard,
    decisions,
    finance,
    form_answers,
    handoffs,
    orders,
    pausing,
    queues,
    refunds,
    search,
    second_looks,
    signing_in,
)
from refund_ledger.web.console.policy import drafting, reading
from refund_ledger.web.console.visit import Console, NotSignedIn

log = logging.getLogger(__name__)

_CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self'"
)
_HEADERS = {
    # Evidence links lead to other sites, and a sign-in link has a token in it.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES: dict[type[Exception], int] = {NotFound: 404, BadInput: 400, Refused: 403}
_DATABASE_DOWN = "The ledger is not answering, so nothing can be shown or confirmed. Try again in a minute."
_NOT_KNOWN = (
    "The ledger stopped answering, and may have saved this. Reload in a minute, before you repeat it."
)


def create_console(ledger: Ledger, settings: Settings, waker: Waker) -> FastAPI:
    app = FastAPI(openapi_url=None)
    label = "Simulated money" if settings.all_simulated else "Only Stripe is simulated"
    app.state.simulated = label if settings.simulated else None
    _add_error_pages(app)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    key = _console_key(ledger, settings)
    if key is None:

        @app.get("/{anything:path}")
        def not_set_up() -> None:
            raise HTTPException(503, "The console has no key. Run `refund-ledger console init`, and restart.")

    else:
        app.state.console = Console(ledger, settings, key, waker)
        app.include_router(signing_in.router(settings))
        for module in (queues, refunds, handoffs, orders, pausing, finance, decisions, dashboard, autonomy):
            app.include_router(module.router)
        app.include_router(search.router)
        app.include_router(second_looks.router)
        app.include_router(connections.router)
        app.include_router(reading.router)
        app.include_router(drafting.router)
        app.include_router(customers.router)
        app.add_middleware(
            SessionMiddleware,
            secret_key=hmac.new(key.private_key.encode(), b"cookie", "sha256").hexdigest(),
            session_cookie="refund_ledger",
            max_age=int(LIFETIME.total_seconds()),
            path="/console",
            # Lax, not Strict: the identity provider's redirect must carry the cookie.
            same_site="lax",
            https_only=settings.web_url.startswith("https://"),
        )

    @app.middleware("http")
    async def add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        response.headers["Content-Security-Policy"] = " ".join([_CONTENT_POLICY, *settings.photo_origins])
        response.headers["Cache-Control"] = "no-cache" if "etag" in response.headers else "no-store"
        return response

    return app


def _console_key(ledger: Ledger, settings: Settings) -> SigningKey | None:
    usual = key_path(settings.folder, ledger.admin.state().ledger_id, CONSOLE)
    path = settings.console_key or (usual if usual.exists() else None)
    return load_key(path) if path else None


def _add_error_pages(app: FastAPI) -> None:
    @app.exception_handler(NotSignedIn)
    def sign_in_first(request: Request, error: NotSignedIn) -> Response:
        if form_answers.is_from_script(request):
            return form_answers.refused(request, 401, "You are signed out. Copy what you typed, and reload.")
        signing_in.remember_the_address(request)
        return RedirectResponse("/console/sign-in", 303)

    app.exception_handler(form_answers.Unconfirmed)(form_answers.ask)

    @app.exception_handler(DatabaseDown)
    def database_down(request: Request, error: DatabaseDown) -> Response:
        log.error("%s", error)
        return form_answers.refused(
            request, 503, _NOT_KNOWN if isinstance(error, CommitUnknown) else _DATABASE_DOWN
        )

    @app.exception_handler(LedgerError)
    def refused(request: Request, error: LedgerError) -> Response:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 503)
        return form_answers.refused(request, status, str(error))

    @app.exception_handler(HTTPException)
    def failed(request: Request, error: HTTPException) -> Response:
        return form_answers.refused(request, error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        return form_answers.refused(request, 400, "That address is malformed.")
