"""Signing in, by a one-time link or by OpenID Connect, and out."""

import asyncio
import logging
import secrets
from typing import Any
from urllib.parse import quote

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import BadInput, Refused, Unavailable
from ledger.services.sign_ins import SignIns
from refund_ledger.settings import Settings
from refund_ledger.web.console import form_answers
from refund_ledger.web.console.rendering import render
from refund_ledger.web.console.visit import Visiting

log = logging.getLogger(__name__)

# It is kept in the cookie, which browsers drop above 4 kB.
MAX_ADDRESS = 1_000
# For all the calls that one step of signing in makes to the identity provider.
PROVIDER_SECONDS = 10
# A maintenance page may come with a status of 200, and is then a ValueError.
_PROVIDER_DOWN = (httpx2.HTTPError, ValueError, TimeoutError)


def router(settings: Settings) -> APIRouter:
    routes = APIRouter()

    @routes.get("/sign-in")
    def sign_in(request: Request, token: str | None = None) -> Response:
        if token is None:
            return render(request, "sign_in.html", 200, sso=settings.oidc_issuer is not None)
        return _welcome(request, _sign_ins(request).by_link(token))

    @routes.post("/sign-out")
    def sign_out(visit: Visiting) -> Response:
        visit.ledger.sign_ins.end(visit.request.session["secret"])
        visit.request.session.clear()
        return form_answers.done(visit.request, "/console/sign-in")

    if settings.oidc_issuer:
        _add_openid_connect(routes, settings, settings.oidc_issuer)
    return routes


def _add_openid_connect(routes: APIRouter, settings: Settings, issuer: str) -> None:
    if not (settings.oidc_client_id and settings.oidc_client_secret):
        raise BadInput(
            "Single sign-on needs REFUND_LEDGER_OIDC_CLIENT_ID and REFUND_LEDGER_OIDC_CLIENT_SECRET."
        )
    provider: Any = OAuth().register(
        "company",
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret.get_secret_value(),
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "timeout": None},
    )
    unreachable = "The identity provider could not be reached."

    @routes.get("/oidc/start")
    async def start(request: Request) -> Response:
        try:
            async with asyncio.timeout(PROVIDER_SECONDS):
                response: Response = await provider.authorize_redirect(
                    request, f"{settings.web_url.rstrip('/')}/console/oidc/callback"
                )
        except _PROVIDER_DOWN:
            raise Unavailable(unreachable) from None
        return response

    @routes.get("/oidc/callback")
    async def callback(request: Request) -> Response:
        try:
            async with asyncio.timeout(PROVIDER_SECONDS):
                claims = (await provider.authorize_access_token(request)).get("userinfo") or {}
        except AuthlibBaseError as error:
            log.warning("Single sign-on failed: %.100r", error.error)
            raise Refused("sign_in_failed", "The identity provider did not confirm who you are.") from None
        except _PROVIDER_DOWN:
            raise Unavailable(unreachable) from None
        name = _name(claims, settings.oidc_claim)
        return _welcome(request, await run_in_threadpool(_sign_ins(request).by_name, name))


def _name(claims: dict[str, Any], claim: str) -> str:
    name = claims.get(claim)
    # Some providers let anyone put any address on their account.
    is_verified = claim != "email" or claims.get("email_verified") is True
    if not (isinstance(name, str) and name.isprintable() and is_verified):
        raise Refused("sign_in_failed", f"The identity provider gave no verified {claim}.")
    return name.lower() if claim == "email" and name.isascii() else name


def _sign_ins(request: Request) -> SignIns:
    sign_ins: SignIns = request.app.state.console.ledger.sign_ins
    return sign_ins


def remember_the_address(request: Request) -> None:
    """So that a link to a refund still leads there after signing in. It is always a path of the console."""
    address = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
    is_a_page = request.method == "GET" and "x-console-refresh" not in request.headers
    if is_a_page and address.startswith("/console/") and len(address) <= MAX_ADDRESS:
        request.session["wanted"] = address


def _welcome(request: Request, secret: str) -> Response:
    wanted = request.session.get("wanted", "/console/queues/review")
    request.session.clear()
    request.session.update(secret=secret, csrf=secrets.token_urlsafe(24))
    return RedirectResponse(wanted, 303)
