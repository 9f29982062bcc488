"""Shopify, from the settings."""

from collections.abc import Iterator
from datetime import timedelta

from pydantic import AliasPath, Field

from activities.providers import Provider
from refund_ledger.runtime.connections import Check
from refund_ledger.settings import STORE_CREDIT, Settings

from . import reading
from .client import Client, ShopifyError, checked
from .gateway import ShopifyProvider, ShopifyStoreCredit
from .objects import Node, Object
from .payments import PROVIDER
from .shop import ShopifyShop

_TO_READ = {
    "read_orders": "orders cannot be read",
    "read_customers": "an order's customer cannot be read",
    "read_products": "a product's type and tags cannot be read",
}
_TO_PAY = {
    "write_orders": "nothing can be refunded",
    "read_locations": "nothing can be refunded, since restocking needs a location",
}
_OPTIONAL_TO_READ = {"read_all_orders": "orders over 60 days old cannot be seen or refunded"}
_OPTIONAL_TO_PAY = {
    "write_merchant_managed_fulfillment_orders": "a person decides each cancellation",
    "write_third_party_fulfillment_orders": "a person decides each cancellation of what a warehouse sends",
    "read_shopify_payments_disputes": "a dispute blocks refunds, but its amount is not booked",
}


class _Scope(Object):
    handle: str


class _Scopes(Object):
    scopes: list[_Scope] = Field(validation_alias=AliasPath("currentAppInstallation", "accessScopes"))


class _Newest(Object):
    orders: list[Node] = Field(validation_alias=AliasPath("orders", "nodes"))


def providers(settings: Settings) -> dict[str, Provider]:
    client, restock = Client(settings, settings.timing.provider_timeout), settings.shopify_restock
    found: dict[str, Provider] = {PROVIDER: ShopifyProvider(client, restock)}
    # Even in a process that cannot reach the shop's endpoint: Shopify knows nothing of what that has paid.
    if STORE_CREDIT not in settings.webhook_methods:
        found[STORE_CREDIT] = ShopifyStoreCredit(client, restock)
    return found


def shop(settings: Settings) -> ShopifyShop:
    return ShopifyShop(Client(settings, timedelta(seconds=settings.order_source_timeout_seconds)))


def check(settings: Settings, pays: bool) -> Iterator[Check]:
    client = Client(settings, settings.timing.provider_timeout)
    try:
        granted = {scope.handle for scope in checked(_Scopes, client.ask("search", "Scopes")).scopes}
        yield Check(True, f"{settings.shopify_shop} accepts the credentials.")
        if client.version_served != client.version:
            advice = f"Set REFUND_LEDGER_SHOPIFY_API_VERSION to {client.version_served[:10]}."
            yield Check(False, f"Shopify no longer serves API version {client.version}. {advice}")
        yield from _scopes(granted, pays)
        for order in checked(_Newest, client.ask("search", "Newest")).orders:
            yield Check(True, f"The newest order, {reading.whole_order(client, order.id).name}, can be read.")
    except ShopifyError as error:
        yield Check(False, str(error))


def _scopes(granted: set[str], pays: bool) -> Iterator[Check]:
    held = granted | {scope.replace("write_", "read_", 1) for scope in granted}
    needed = _TO_READ | (_TO_PAY if pays else {})
    for scope, without in (needed | _OPTIONAL_TO_READ | (_OPTIONAL_TO_PAY if pays else {})).items():
        if scope in held:
            yield Check(True, f"The app has the scope {scope}.")
        else:
            advice = "Add it to the app, and approve the change in the store."
            yield Check(scope not in needed, f"The app lacks the scope {scope}, so {without}. {advice}")
    if not pays and "write_orders" in granted:
        yield Check(False, "This app can refund. Give a process that only reads an app without write_orders.")
