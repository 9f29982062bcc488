"""Shopify's Admin GraphQL API: expiring tokens, throttling, and errors that come with HTTP 200."""

import threading
import time
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, SecretStr, ValidationError

from activities.http_call import NoUsableAnswer, Reply, call, new_client
from activities.providers import ProviderUnavailable
from ledger.domain.common.errors import BadInput
from refund_ledger.settings import Settings

# `refundCreate` takes no idempotency key before it.
OLDEST_VERSION = "2026-01"
_RENEW_EARLY_SECONDS = 60
_THROTTLED_SECONDS = 1.0

M = TypeVar("M", bound=BaseModel)


class ShopifyError(ProviderUnavailable):
    """`code` is Shopify's own where it gave one, such as `ACCESS_DENIED`."""

    def __init__(self, code: str, advice: str = "") -> None:
        super().__init__(f"Shopify gave no usable answer ({code}). {advice}".strip())
        self.code = code


class _Token(BaseModel):
    access_token: Annotated[SecretStr, Field(min_length=1)]
    expires_in: float = 3_600


class _Error(BaseModel):
    message: str = ""
    extensions: dict[str, Any] = {}


class _Envelope(BaseModel):
    data: dict[str, Any] | None = None
    errors: list[_Error] = []
    extensions: dict[str, Any] = {}


@cache
def document(name: str) -> str:
    return files(__package__).joinpath("documents", f"{name}.graphql").read_text("utf-8")


def checked(model: type[M], data: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        field = ".".join(map(str, error.errors(include_input=False)[0]["loc"]))
        raise ShopifyError("malformed_answer", f"The field {field!r} is missing or wrong.") from None


class Client:
    """`timeout` bounds each request, and also how long a throttled one waits for its turn."""

    def __init__(self, settings: Settings, timeout: timedelta) -> None:
        assert settings.shopify_client_secret
        if settings.shopify_api_version < OLDEST_VERSION:
            raise BadInput(
                f"REFUND_LEDGER_SHOPIFY_API_VERSION: use {OLDEST_VERSION} or later. "
                "Earlier versions could pay a repeated refund twice."
            )
        self.http = new_client()
        self.timeout = timeout
        self.base = settings.shopify_api_base or f"https://{settings.shopify_shop}"
        self.version = self.version_served = settings.shopify_api_version
        self._id, self._secret = settings.shopify_client_id, settings.shopify_client_secret
        self._lock = threading.Lock()
        self._token: SecretStr | None = None
        self._renew_at = 0.0

    def ask(self, name: str, operation: str, **variables: object) -> dict[str, Any]:
        """Whole data or an error. Only a request that Shopify turned away unrun is ever made again."""
        body = {"query": document(name), "operationName": operation, "variables": variables}
        deadline = time.monotonic() + self.timeout.total_seconds()
        while True:
            envelope = self._post(body)
            if not envelope.errors and envelope.data is not None:
                return envelope.data
            error = _error_in(envelope)
            wait = _time_to_refill(envelope.extensions)
            if error.code != "THROTTLED" or envelope.data or time.monotonic() + wait > deadline:
                raise error
            time.sleep(wait)

    def _post(self, body: Mapping[str, object]) -> _Envelope:
        path = f"/admin/api/{self.version}/graphql.json"
        token = self._current_token()
        reply = self._call(path, json=body, headers={"X-Shopify-Access-Token": token.get_secret_value()})
        if reply.status == 401:
            token = self._current_token(refused=token)
            reply = self._call(path, json=body, headers={"X-Shopify-Access-Token": token.get_secret_value()})
        if reply.status == 429:
            return _Envelope(errors=[_Error(extensions={"code": "THROTTLED"})])
        if reply.status in (400, 404):
            advice = f"It may not know API version {self.version}. Check REFUND_LEDGER_SHOPIFY_API_VERSION."
            raise ShopifyError(f"http_{reply.status}", advice)
        self.version_served = reply.headers.get("X-Shopify-API-Version", self.version)
        return checked(_Envelope, _json(reply))

    def _current_token(self, refused: SecretStr | None = None) -> SecretStr:
        # While Shopify is stalled, the waits of all the threads in the line would otherwise add up.
        if not self._lock.acquire(timeout=self.timeout.total_seconds()):
            raise ShopifyError("token_timeout")
        try:
            if self._token is None or self._token == refused or time.monotonic() >= self._renew_at:
                token = self._new_token()
                self._token = token.access_token
                self._renew_at = time.monotonic() + token.expires_in - _RENEW_EARLY_SECONDS
            return self._token
        finally:
            self._lock.release()

    def _new_token(self) -> _Token:
        credentials = {"client_id": self._id, "client_secret": self._secret.get_secret_value()}
        reply = self._call(
            "/admin/oauth/access_token", data=credentials | {"grant_type": "client_credentials"}
        )
        if reply.status == 404:
            raise ShopifyError("shop_not_found", "Check REFUND_LEDGER_SHOPIFY_SHOP.")
        if reply.status in (400, 401, 403):
            raise ShopifyError(
                "credentials_refused",
                "Check REFUND_LEDGER_SHOPIFY_CLIENT_ID and REFUND_LEDGER_SHOPIFY_CLIENT_SECRET. "
                "The app must be installed in the store, and belong to the same organisation.",
            )
        return checked(_Token, _json(reply))

    def _call(self, path: str, **options: object) -> Reply:
        try:
            return call(self.http, "POST", self.base + path, self.timeout, **options)
        except NoUsableAnswer as error:
            raise ShopifyError(error.code) from None


def _json(reply: Reply) -> object:
    if reply.status != 200:
        raise ShopifyError(f"http_{reply.status}")
    try:
        return reply.json()
    except NoUsableAnswer as error:
        raise ShopifyError(error.code) from None


def _error_in(envelope: _Envelope) -> ShopifyError:
    first = envelope.errors[0] if envelope.errors else _Error()
    code = str(first.extensions.get("code") or "graphql_error")[:60]
    advice = " Run `refund-ledger connect shopify --check`." if code == "ACCESS_DENIED" else ""
    return ShopifyError(code, first.message[:300] + advice)


def _time_to_refill(extensions: Mapping[str, Any]) -> float:
    try:
        cost, bucket = extensions["cost"]["requestedQueryCost"], extensions["cost"]["throttleStatus"]
        return max(0.01, (float(cost) - float(bucket["currentlyAvailable"])) / float(bucket["restoreRate"]))
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        return _THROTTLED_SECONDS
