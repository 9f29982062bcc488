"""WooCommerce, from the settings."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from activities.http_call import new_client
from activities.providers import Provider, ProviderUnavailable
from ledger.domain.common.errors import BadInput
from ledger.services import Ledger
from refund_ledger.runtime.connections import Check
from refund_ledger.settings import Settings

from . import lookup
from .client import CallFailed, Client, api_root, authorization
from .gateway import WooProvider
from .recorder import Recorder
from .routing import NAME, Routing
from .shop import WooShop


def providers(settings: Settings) -> dict[str, Provider]:
    return {NAME: WooProvider(_client(settings), shop(settings))}


def shop(settings: Settings) -> WooShop:
    client = _client(settings)
    prompt = replace(client, timeout=timedelta(seconds=settings.order_source_timeout_seconds))
    return WooShop(prompt, client, Routing(settings.connected, settings.webhook_methods, _gateways(settings)))


def recorder(ledger: Ledger, settings: Settings) -> Recorder:
    return Recorder(ledger, _client(settings), timedelta(minutes=settings.woocommerce_record_after_minutes))


def check(settings: Settings, pays: bool) -> Iterator[Check]:
    client = _client(settings)
    try:
        newest = lookup.newest(client)
        yield Check(True, "The key can read orders.")
        if newest:
            yield _finds(settings, lookup.number_of(newest))
        if pays:
            yield _writes(client)
            yield from _can_refund(client, _gateways(settings))
    except ProviderUnavailable as error:
        yield Check(False, str(error))


def _finds(settings: Settings, number: str) -> Check:
    try:
        record = shop(settings).order(number)
    except BadInput as error:
        return Check(False, f"The newest order, {number}, cannot be used: {error}")
    if record is None:
        advice = "Make the plugin that numbers the orders add its number to WooCommerce's order search."
        return Check(False, f"The newest order, {number}, is not found by its number. {advice}")
    provider = record.payments[0].provider
    how = f"through {provider}" if provider in settings.providers else "by hand"
    return Check(True, f"The newest order, {number}, is found by its number. It would be refunded {how}.")


def _writes(client: Client) -> Check:
    try:
        client.try_writing()
    except CallFailed as error:
        if error.status not in (401, 403):
            raise
        advice = "Give it Read/Write under WooCommerce > Settings > Advanced > REST API."
        return Check(False, f"The key cannot write, which a worker that pays must. {advice}")
    return Check(True, "The key can write.")


def _can_refund(client: Client, gateways: frozenset[str]) -> Iterator[Check]:
    installed = {str(row["id"]).lower(): row for row in client.rows("payment_gateways")} if gateways else {}
    advice = "Take it out of REFUND_LEDGER_WOOCOMMERCE_GATEWAYS."
    for name in sorted(gateways):
        if name not in installed:
            yield Check(False, f"The shop has no gateway {name}, only {', '.join(installed)}. {advice}")
        elif "refunds" not in (installed[name].get("method_supports") or ()):
            yield Check(False, f"The gateway {name} cannot refund. {advice}")
        else:
            yield Check(True, f"The gateway {name} can refund.")


def _gateways(settings: Settings) -> frozenset[str]:
    return frozenset(
        filter(None, (name.strip().lower() for name in settings.woocommerce_gateways.split(",")))
    )


def _client(settings: Settings) -> Client:
    url, key, secret = settings.woocommerce_url, settings.woocommerce_key, settings.woocommerce_secret
    if not (url and key and secret):
        raise BadInput("Set REFUND_LEDGER_WOOCOMMERCE_URL, _KEY and _SECRET.")
    header = authorization(key.get_secret_value(), secret.get_secret_value())
    return Client(new_client(), api_root(url), header, settings.timing.provider_timeout)
