"""Signed order webhooks from Shopify and WooCommerce.

Both shops turn a webhook off after repeated failures, and sending a bad order again would not mend it.
So a signed order that cannot be used is answered with 200, and raised for finance.
"""

import base64
import hmac
import logging
import re
from functools import cache
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request
from pydantic import SecretStr
from starlette.concurrency import run_in_threadpool

from activities.providers import UnusableOrder
from activities.shop_orders import raise_for_finance, record_listed
from ledger.domain.common.errors import BadInput, Unavailable
from ledger.services import Ledger
from ledger.store import sync_queue
from refund_ledger.runtime.connections import Shop, shop_of
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings
from refund_ledger.shops import Format, mapping, to_record
from refund_ledger.web.requests import MAX_ORDER_BYTES, as_json, bounded_body

log = logging.getLogger(__name__)


class _Sender(NamedTuple):
    name: str
    format: Format
    signature_header: str
    topic_header: str
    whole_order_topics: str
    number_field: str


_SHOPIFY = _Sender(
    "Shopify",
    "shopify",
    "X-Shopify-Hmac-Sha256",
    "X-Shopify-Topic",
    "orders/(create|updated|paid|cancelled|fulfilled|partially_fulfilled)",
    "name",
)
_WOOCOMMERCE = _Sender(
    "WooCommerce",
    "woocommerce",
    "X-WC-Webhook-Signature",
    "X-WC-Webhook-Topic",
    r"order\.(created|updated|restored)",
    "number",
)
# WooCommerce sends this, unsigned, when a webhook is saved.
_PING = re.compile(rb"webhook_id=[0-9]+")
# The made-up order of Shopify's "Send test". Its number, 9999, may be that of a real one.
_SAMPLE_ID = 820982911946154508


def router(ledger: Ledger, settings: Settings) -> APIRouter:
    routes = APIRouter(prefix="/webhooks", include_in_schema=False)

    @cache
    def connection() -> Shop:
        return shop_of(settings)

    async def receive(request: Request, sender: _Sender, secret: SecretStr | None) -> dict[str, str]:
        setting = f"REFUND_LEDGER_{sender.format.upper()}_WEBHOOK_SECRET"
        if secret is None:
            raise HTTPException(404, f"{sender.name}'s webhooks are off. Set {setting}.")
        body = await bounded_body(request, MAX_ORDER_BYTES)
        if sender is _WOOCOMMERCE and _PING.fullmatch(body):
            return {"result": "ignored"}
        if not _is_signed(body, request.headers.get(sender.signature_header, ""), secret):
            log.warning("A webhook in %s's name was not signed with %s.", sender.name, setting)
            raise HTTPException(401, f"{sender.signature_header} is missing or wrong.")
        # With no topic it is read all the same: a proxy that drops the header must not lose orders unseen.
        topic = request.headers.get(sender.topic_header)
        if sender.format in settings.connected:
            return await run_in_threadpool(_take_as_hint, ledger, connection(), sender, topic or "", body)
        if topic and not re.fullmatch(sender.whole_order_topics, topic):
            return {"result": "ignored"}
        return await run_in_threadpool(_take, ledger, settings, sender, body)

    @routes.post("/shopify")
    async def shopify(request: Request) -> dict[str, str]:
        return await receive(request, _SHOPIFY, settings.shopify_webhook_secret)

    @routes.post("/woocommerce")
    async def woocommerce(request: Request) -> dict[str, str]:
        return await receive(request, _WOOCOMMERCE, settings.woocommerce_webhook_secret)

    return routes


def _is_signed(body: bytes, signature: str, secret: SecretStr) -> bool:
    expected = base64.b64encode(hmac.digest(secret.get_secret_value().encode(), body, "sha256"))
    return hmac.compare_digest(expected, signature.encode())


def _take_as_hint(ledger: Ledger, shop: Shop, sender: _Sender, topic: str, body: bytes) -> dict[str, str]:
    """The API tells more than a webhook's body, and is never out of date. Polling makes up for a failure."""
    order = shop.order_named_by(topic, as_json(body, exact=True))
    if order is None:
        return {"result": "ignored"}
    if record_listed(ledger, sender.name, [order]) or isinstance(order, UnusableOrder):
        return {"result": "refused"}
    with ledger.store.connection() as connection:
        for payment in order.payments:
            if payment.provider == sender.format:
                sync_queue.hint_payment(connection, order.order_id, payment.reference)
    return {"result": "fetched", "order_id": order.order_id}


def _take(ledger: Ledger, settings: Settings, sender: _Sender, body: bytes) -> dict[str, str]:
    try:
        data = as_json(body, exact=True)
    except HTTPException:
        data = None
    order = data if isinstance(data, dict) else {}
    if sender is _SHOPIFY and order.get("id") == _SAMPLE_ID:
        return {"result": "ignored"}
    try:
        try:
            if data is None:
                raise BadInput("the body is not JSON. Set the webhook's format to JSON.")
            record = to_record(sender.format, data)
            result = ledger.orders.record(record, keep_terms=True)
        except BadInput as error:
            _raise_for_finance(ledger, sender, order, str(error))
            return {"result": "refused", "problem": str(error)}
    except Unavailable as error:
        # WooCommerce never sends it again.
        log.error("Order %r from %s is not recorded: %s", _order_id(sender, order), sender.name, error)
        raise
    if settings.simulated:
        SimulatedPayments(settings).make_for([ledger.orders.get(record.order_id).order])
    return {"result": result, "order_id": record.order_id}


def _order_id(sender: _Sender, order: dict[str, object]) -> str | None:
    number = order.get(sender.number_field) or order.get("id")
    text = mapping.order_id(str(number)) if isinstance(number, str | int) else ""
    return text if 0 < len(text) <= 200 and text.isprintable() else None


def _raise_for_finance(ledger: Ledger, sender: _Sender, order: dict[str, object], problem: str) -> None:
    refunds = order.get("refunds")
    count = len(refunds) if isinstance(refunds, list) else 0
    raise_for_finance(ledger, sender.name, UnusableOrder(_order_id(sender, order), problem, count))
