"""The shop's own endpoints, from their settings."""

from datetime import timedelta

import httpx2
from pydantic import SecretStr

from activities.http_call import new_client
from activities.shop_endpoint import ShopEndpoint
from activities.signing import signing_key
from ledger.domain.common.errors import BadInput


def checked_url(url: SecretStr, setting: str) -> str:
    try:
        parsed = httpx2.URL(url.get_secret_value())
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("https", "http") or not parsed.host:
        raise BadInput(f"REFUND_LEDGER_{setting} should start with https:// or http://.")
    return url.get_secret_value()


def shop_endpoint(
    url: SecretStr, url_setting: str, secret: SecretStr | None, secret_setting: str, timeout: timedelta
) -> ShopEndpoint:
    key = signing_key(secret.get_secret_value() if secret else "", secret_setting)
    return ShopEndpoint(new_client(), checked_url(url, url_setting), key, timeout)
