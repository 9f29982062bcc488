"""Settings come from REFUND_LEDGER_* variables, or from the embedded stack while it runs."""

import json
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from activities.timing import Timing
from ledger.domain.errors import BadInput, Unavailable

STACK_FILE = "stack.json"

Positive = Annotated[float, Field(gt=0, le=1e7)]
_DEFAULT = Timing()


def _shop_methods(names: str) -> str:
    methods = names.lower().replace(",", " ").split()
    if {"stripe", "manual"} & set(methods):
        raise ValueError("should name the shop's own methods, such as paypal,store_credit")
    return ",".join(methods)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REFUND_LEDGER_", env_ignore_empty=True, extra="ignore")

    home: Path = Path("~/.refund-ledger")
    database_url: SecretStr | None = None
    database_connections: Annotated[int, Field(ge=2, le=500)] = 10

    temporal_address: str = "127.0.0.1:7233"
    temporal_namespace: str = "default"
    temporal_api_key: SecretStr | None = None
    temporal_tls: bool | None = None
    temporal_tls_ca: Path | None = None
    temporal_tls_cert: Path | None = None
    temporal_tls_key: Path | None = None

    stripe_api_key: SecretStr | None = None
    stripe_api_base: str | None = None
    stripe_webhook_secret: SecretStr | None = None
    stripe_enabled: bool = False
    simulated: bool = False

    payout_url: SecretStr | None = None
    payout_secret: SecretStr | None = None
    payout_methods: Annotated[str, AfterValidator(_shop_methods)] = ""

    order_source: SecretStr | None = None
    order_source_secret: SecretStr | None = None
    order_source_format: Literal["ledger", "shopify", "woocommerce"] = "ledger"
    order_source_timeout_seconds: Annotated[Positive, Field(le=30)] = 5

    shopify_webhook_secret: SecretStr | None = None
    woocommerce_webhook_secret: SecretStr | None = None

    web_url: str = "http://127.0.0.1:8000"
    console_key: Path | None = None
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_claim: str = "email"

    notify_url: SecretStr | None = None
    notify_secret: SecretStr | None = None

    payments_per_second: Positive = 20
    sync_reads_per_second: Positive = 4
    retry_seconds: Positive = _DEFAULT.first_retry.total_seconds()
    provider_timeout_seconds: Positive = _DEFAULT.provider_timeout.total_seconds()
    sweep_seconds: Annotated[Positive, Field(ge=1)] = _DEFAULT.sweep_every.total_seconds()
    sync_seconds: Positive = _DEFAULT.sync_every.total_seconds()

    @property
    def folder(self) -> Path:
        return self.home.expanduser().absolute()

    @property
    def database(self) -> str:
        if self.database_url is None:
            raise Unavailable(
                f"No stack is running in {self.folder}, so PostgreSQL and Temporal cannot be found. "
                "Start one with `refund-ledger up`, or set REFUND_LEDGER_DATABASE_URL."
            )
        return self.database_url.get_secret_value()

    @property
    def providers(self) -> frozenset[str]:
        """A worker that only decides has no key, and is told by `stripe_enabled` that another has."""
        return self.webhook_methods | ({"stripe"} if self.stripe_api_key or self.stripe_enabled else set())

    @property
    def webhook_methods(self) -> frozenset[str]:
        named = frozenset(filter(None, self.payout_methods.split(",")))
        return named | {"webhook"} if named or self.payout_url else named

    @property
    def timing(self) -> Timing:
        seconds = (self.retry_seconds, self.provider_timeout_seconds, self.sweep_seconds, self.sync_seconds)
        return Timing(*(timedelta(seconds=each) for each in seconds))


def from_environment(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        raise BadInput(f"REFUND_LEDGER_{str(problem['loc'][0]).upper()}: {problem['msg']}") from None


def load() -> Settings:
    """The running stack counts whole or not at all: its simulator must never serve another database."""
    settings = from_environment()
    try:
        stack = json.loads((settings.folder / STACK_FILE).read_bytes())
    except FileNotFoundError:
        return settings
    if settings.database_url is not None and settings.database != stack["database_url"]:
        return settings
    if "temporal_address" in settings.model_fields_set:
        del stack["temporal_address"]
    return from_environment(**stack)
