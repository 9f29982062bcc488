"""PayPal, from the settings."""

import re
from collections.abc import Callable, Iterator
from datetime import timedelta

from activities.providers import Provider
from ledger.domain.common.errors import BadInput
from refund_ledger.runtime.connections import Check
from refund_ledger.settings import Settings

from . import disputes, replies, search
from .api import Api, PayPalError, how_to_allow
from .gateway import PayPalProvider

REFUND_SCOPE = "https://uri.paypal.com/services/payments/refund"
# The secret is sent there, so only a simulator on this machine may do without TLS.
_API_BASE = re.compile(r"(https://[A-Za-z0-9.-]+|http://(127\.0\.0\.1|localhost))(:[0-9]{1,5})?/?")
# "Not found" shows that the app was allowed to ask.
_NO_SUCH_ID = "0" * 17


def providers(settings: Settings) -> dict[str, Provider]:
    return {"paypal": PayPalProvider(_api(settings))}


def check(settings: Settings, pays: bool) -> Iterator[Check]:
    api = _api(settings)
    try:
        scopes = api.scopes()
    except PayPalError as error:
        yield Check(False, str(error))
        return
    yield Check(True, f"PayPal accepts the credentials at {settings.paypal_api_base}.")
    now = api.clock()
    a_day: dict[str, str | int] = {
        "start_date": search.stamp(now - timedelta(days=1)),
        "end_date": search.stamp(now),
        "page_size": 1,
    }
    yield _try("read captures", lambda: api.find(replies.Capture, f"/v2/payments/captures/{_NO_SUCH_ID}"))
    yield _try("read orders", lambda: api.find(replies.Order, f"/v2/checkout/orders/{_NO_SUCH_ID}"))
    yield _try("read disputes", lambda: api.get(replies.DisputePage, disputes.PATH, {"page_size": 1}))
    yield _try("search transactions", lambda: api.get(replies.SearchPage, search.PATH, a_day))
    # Reading a refund takes the same scope as making one, so it is needed even where nothing is paid.
    if REFUND_SCOPE in scopes:
        yield Check(True, f"The app has the scope to {'make' if pays else 'read'} refunds.")
    else:
        yield Check(False, f"The scope {REFUND_SCOPE} is missing. {how_to_allow('/v2')}")


def _try(action: str, attempt: Callable[[], object]) -> Check:
    try:
        attempt()
    except PayPalError as error:
        return Check(False, f"Could not {action}. {error}")
    return Check(True, f"The app can {action}.")


def _api(settings: Settings) -> Api:
    assert settings.paypal_client_id and settings.paypal_client_secret
    if not _API_BASE.fullmatch(settings.paypal_api_base):
        raise BadInput(
            "REFUND_LEDGER_PAYPAL_API_BASE: should be https://api-m.paypal.com or "
            "https://api-m.sandbox.paypal.com"
        )
    return Api(
        settings.paypal_api_base,
        settings.paypal_client_id,
        settings.paypal_client_secret,
        settings.timing.provider_timeout,
    )
