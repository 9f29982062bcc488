"""Stripe's webhooks. One is only a hint to read the payment again, so order and repeats do not matter."""

import re
import time

import stripe
from fastapi import APIRouter, HTTPException, Request
from starlette.concurrency import run_in_threadpool

from activities.providers.known import TRAITS
from ledger.services import Ledger
from ledger.store import sync_queue
from refund_ledger.providers.stripe.objects import payments_named_by
from refund_ledger.settings import Settings
from refund_ledger.web.requests import as_json, bounded_body

TOLERANCE_SECONDS = 300


def router(ledger: Ledger, settings: Settings) -> APIRouter:
    routes = APIRouter()
    # Several, because Connect has an endpoint of its own and a secret overlaps its successor.
    configured = settings.stripe_webhook_secret.get_secret_value() if settings.stripe_webhook_secret else ""
    secrets = configured.replace(",", " ").split()

    def hint(references: set[str]) -> int:
        with ledger.store.connection() as connection:
            return sync_queue.hint(connection, "stripe", TRAITS["stripe"], references)

    @routes.post("/webhooks/stripe", include_in_schema=False)
    async def receive(request: Request) -> dict[str, bool]:
        body, header = await bounded_body(request), request.headers.get("stripe-signature", "")
        if not any(_is_signed(body, header, secret) for secret in secrets):
            raise HTTPException(400, "The signature is missing, wrong or stale.")
        references = payments_named_by(as_json(body))
        return {"known": bool(references) and await run_in_threadpool(hint, references) > 0}

    return routes


def _is_signed(body: bytes, header: str, secret: str) -> bool:
    # The SDK lets a timestamp from the future pass.
    signed_at = re.search(r"(?:^|,)t=([0-9]{1,12})(?:,|$)", header)
    if not header.isascii() or signed_at is None or int(signed_at[1]) > time.time() + TOLERANCE_SECONDS:
        return False
    try:
        stripe.WebhookSignature.verify_header(body.decode(), header, secret, TOLERANCE_SECONDS)
    except (stripe.SignatureVerificationError, UnicodeDecodeError):
        return False
    return True
