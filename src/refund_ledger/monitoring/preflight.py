"""Everything that keeps a worker or the web app from starting, found in one go."""

import asyncio
import re
from collections.abc import Callable, Iterator
from functools import partial

from pydantic import SecretStr

from activities.signing import signing_key
from ledger.domain.common.errors import BadInput, LedgerError, Unavailable
from ledger.store.connection import connect
from ledger.store.migrate import require_current
from refund_ledger.codec import parse_keys
from refund_ledger.keys import load_key
from refund_ledger.monitoring.health import temporal_problem
from refund_ledger.runtime.connections import SHOPS, shop_of
from refund_ledger.runtime.temporal import CONNECT_SECONDS, connect_temporal
from refund_ledger.screening import screening_model
from refund_ledger.settings import Settings
from refund_ledger.shops.endpoints import checked_url

# Whole words only, and long ones, so that no random secret is mistaken for one.
_PLACEHOLDER = re.compile(
    r"(?<![a-z0-9])(?:(?:change|replace|fill)[-_ ]?(?:me|this|with|in)|placeholder|your[-_ ](?:\w+[-_ ])?"
    r"(?:key|secret|password)|x{8,})(?![a-z0-9])|^(?:\w+_)?(?:todo|x{3,}|\.\.\.|…|<[\w -]+>|\$\{\w+\})$",
    re.IGNORECASE,
)

Check = Callable[[], object]


def check_worker(settings: Settings, decides: bool, pays: bool) -> None:
    checks = list(_endpoint(settings.payout_url, "PAYOUT_URL", settings.payout_secret, "PAYOUT_SECRET"))
    if decides:
        checks += _endpoint(settings.notify_url, "NOTIFY_URL", settings.notify_secret, "NOTIFY_SECRET")
        checks += _screening(settings)
    problems = list(_paying_problems(settings)) if pays else []
    _refuse_if_any("The worker", settings, problems, [*checks, partial(_reach_temporal, settings)])


def check_web(settings: Settings) -> None:
    """Temporal is left out, because the web app does its job while Temporal is down."""
    checks: list[Check] = [partial(load_key, settings.console_key)] if settings.console_key else []
    checks += _screening(settings)
    _refuse_if_any("The web app", settings, list(_sign_on_problems(settings)), checks)


def is_placeholder(secret: str) -> bool:
    return _PLACEHOLDER.search(secret) is not None


def _refuse_if_any(service: str, settings: Settings, problems: list[str], checks: list[Check]) -> None:
    errors: list[LedgerError] = [BadInput(problem) for problem in (*_placeholders(settings), *problems)]
    for check in (*_common_checks(settings), *checks):
        try:
            check()
        except LedgerError as error:
            errors.append(error)
    if errors:
        kind = BadInput if any(isinstance(error, BadInput) for error in errors) else Unavailable
        raise kind("\n- ".join([f"{service} cannot start.", *dict.fromkeys(map(str, errors))]))


def _placeholders(settings: Settings) -> Iterator[str]:
    for name, secret in settings.secrets.items():
        if "://" not in secret and is_placeholder(secret):
            yield f"{name} is a placeholder. Put the real secret in its place."


def _common_checks(settings: Settings) -> Iterator[Check]:
    yield partial(_reach_database, settings)
    if settings.payload_keys:
        yield partial(parse_keys, settings.payload_keys.get_secret_value())
    if SHOPS & settings.connected:
        yield partial(shop_of, settings)
    if (source := settings.order_source) and "://" in source.get_secret_value():
        yield from _endpoint(source, "ORDER_SOURCE", settings.order_source_secret, "ORDER_SOURCE_SECRET")


def _screening(settings: Settings) -> Iterator[Check]:
    if settings.screening == "model":
        yield partial(screening_model, settings)


def _endpoint(
    url: SecretStr | None, name: str, secret: SecretStr | None, secret_name: str
) -> Iterator[Check]:
    if url:
        yield partial(checked_url, url, name)
        yield partial(signing_key, secret.get_secret_value() if secret else "", secret_name)


def _paying_problems(settings: Settings) -> Iterator[str]:
    yield from settings.why_it_cannot_pay
    if settings.stripe_api_key and settings.stripe_api_key.get_secret_value().startswith("pk_"):
        yield "REFUND_LEDGER_STRIPE_API_KEY is a publishable key. Use a secret or a restricted one."


def _sign_on_problems(settings: Settings) -> Iterator[str]:
    names = ("oidc_issuer", "oidc_client_id", "oidc_client_secret")
    missing = [f"REFUND_LEDGER_{name.upper()}" for name in names if not getattr(settings, name)]
    if 0 < len(missing) < len(names):
        yield f"Single sign-on needs {' and '.join(missing)}. Set all three of its settings, or none."


def _reach_database(settings: Settings) -> None:
    with connect(settings.database) as connection:
        require_current(connection)


def _reach_temporal(settings: Settings) -> None:
    async def problem() -> str | None:
        keyless = settings.model_copy(update={"payload_keys": None})
        return await temporal_problem(await connect_temporal(keyless), CONNECT_SECONDS)

    if found := asyncio.run(problem()):
        raise Unavailable(found)
