"""Calls PayPal with an access token that it keeps fresh. No error quotes a credential or a reply."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from pydantic import SecretStr, ValidationError

from activities.http_call import NoUsableAnswer, Reply, call, new_client
from activities.providers import ProviderUnavailable
from ledger.domain.common.values import field_name

from . import replies

R = TypeVar("R", bound=replies.Part)

# A token is replaced this long before it expires, so that a send does not set out with a dying one.
_TOKEN_MARGIN = timedelta(minutes=5)
_WRONG_CREDENTIALS = (
    "PayPal does not accept the credentials. Copy REFUND_LEDGER_PAYPAL_CLIENT_ID and "
    "REFUND_LEDGER_PAYPAL_CLIENT_SECRET again. For a sandbox app, set REFUND_LEDGER_PAYPAL_API_BASE "
    "to https://api-m.sandbox.paypal.com."
)
_FEATURES = {
    "/v1/customer": ("read disputes", "Customer disputes"),
    "/v1/reporting": ("search transactions", "Transaction search"),
    "/v2": ("read and refund payments", "Accept payments"),
}


class PayPalError(ProviderUnavailable):
    """`code` is short enough for an event, and the message is for an operator."""

    def __init__(self, code: str, message: str | None = None) -> None:
        super().__init__(message or f"PayPal gave no usable answer ({code}). Try again.")
        self.code = code


class _Grant(NamedTuple):
    token: replies.Token
    renew_at: datetime


class Api:
    def __init__(
        self,
        base: str,
        client_id: str,
        secret: SecretStr,
        timeout: timedelta,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._base, self._client_id, self._secret = base.rstrip("/"), client_id, secret
        self._timeout, self.clock = timeout, clock
        self._http = new_client()
        # Threads may each fetch a token at once. Both are valid, so there is no lock to wait behind.
        self._grant: _Grant | None = None

    def scopes(self) -> list[str]:
        return self._token().scope.split()

    def get(self, model: type[R], path: str, query: Mapping[str, str | int] | None = None) -> R:
        reply = self._authorised("GET", path, {}, params=query)
        if reply.status == 401:  # PayPal may end a token early, and a read is safe to repeat.
            reply = self._authorised("GET", path, {}, params=query)
        if reply.status != 200:
            raise failure(reply, path)
        return parse(model, reply)

    def find(self, model: type[R], path: str) -> R | None:
        """None only if PayPal itself says that there is no such thing. A proxy's 404 proves nothing."""
        try:
            return self.get(model, path)
        except PayPalError as error:
            if error.code in ("invalid_resource_id", "resource_not_found"):
                return None
            raise

    def post(self, path: str, body: Mapping[str, Any], headers: Mapping[str, str]) -> Reply:
        """Never repeated, even after a 401: that would be a send which the ledger has not counted."""
        return self._authorised("POST", path, headers, json=body)

    def _authorised(self, method: str, path: str, headers: Mapping[str, str], **options: Any) -> Reply:
        bearer = {"Authorization": f"Bearer {self._token().access_token.get_secret_value()}"}
        reply = self._call(method, path, headers={**headers, **bearer}, **options)
        if reply.status in (401, 403):  # A permission that is granted later needs a new token too.
            self._grant = None
        return reply

    def _token(self) -> replies.Token:
        grant, now = self._grant, self.clock()
        if grant and now < grant.renew_at:
            return grant.token
        credentials = (self._client_id, self._secret.get_secret_value())
        reply = self._call(
            "POST", "/v1/oauth2/token", auth=credentials, data={"grant_type": "client_credentials"}
        )
        if reply.status == 401:
            raise PayPalError("invalid_client", _WRONG_CREDENTIALS)
        if reply.status != 200:
            raise PayPalError(f"token_http_{reply.status}")
        token = parse(replies.Token, reply)
        self._grant = _Grant(token, now + timedelta(seconds=token.expires_in) - _TOKEN_MARGIN)
        return token

    def _call(self, method: str, path: str, **options: Any) -> Reply:
        try:
            return call(self._http, method, self._base + path, self._timeout, **options)
        except NoUsableAnswer as error:
            raise PayPalError(error.code) from None


def parse(model: type[R], reply: Reply) -> R:
    try:
        return model.model_validate(reply.json())
    except NoUsableAnswer as error:
        raise PayPalError(error.code) from None
    except ValidationError as error:
        where = field_name(error.errors(include_input=False)[0]) or "body"
        raise PayPalError("malformed", f"PayPal's reply cannot be used: {model.__name__}, {where}.") from None


def issues(reply: Reply) -> list[str]:
    """What an error reply names as its causes, in lower case."""
    try:
        error = parse(replies.Error, reply)
    except PayPalError:
        return []
    return [each.issue.lower() for each in error.details] or [error.name.lower()]


def failure(reply: Reply, path: str) -> PayPalError:
    if reply.status == 403:
        return PayPalError("permission_denied", how_to_allow(path))
    named = issues(reply) if reply.status < 500 else []
    return PayPalError(named[0] if named else f"http_{reply.status}")


def how_to_allow(path: str) -> str:
    action, feature = next(names for prefix, names in _FEATURES.items() if path.startswith(prefix))
    return (
        f'The PayPal app may not {action}. Turn on "{feature}" for it in PayPal\'s developer dashboard, '
        "under Apps & Credentials. The change can take nine hours to apply."
    )
