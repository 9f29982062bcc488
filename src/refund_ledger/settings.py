"""Settings come from REFUND_LEDGER_* variables, or from the embedded stack while it runs."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from activities.timing import Timing
from ledger.domain.common.errors import BadInput, Unavailable

STACK_FILE = "stack.json"

Positive = Annotated[float, Field(gt=0, le=1e7)]
_DEFAULT = Timing()


def _shop_methods(names: str) -> str:
    methods = names.lower().replace(",", " ").split()
    if {"stripe", "manual"} & set(methods):
        raise ValueError("should name the shop's own methods, such as paypal,store_credit")
    return ",".join(methods)


def host_and_port(address: str) -> str:
    if not (match := re.fullmatch(r"[^\s/]+:([0-9]{1,5})", address)) or int(match[1]) > 65535:
        raise ValueError("should be HOST:PORT, such as 0.0.0.0:9464")
    return address


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="REFUND_LEDGER_", env_ignore_empty=True, extra="ignore")

    home: Path = Path("~/.refund-ledger")
    secrets_dir: DirectoryPath | None = None
    database_url: SecretStr | None = None
    database_connections: Annotated[int, Field(ge=2, le=500)] = 10

    temporal_address: str = "127.0.0.1:7233"
    temporal_namespace: str = "default"
    temporal_api_key: SecretStr | None = None
    temporal_tls: bool | None = None
    temporal_tls_ca: Path | None = None
    temporal_tls_cert: Path | None = None
    temporal_tls_key: Path | None = None
    payload_keys: SecretStr | None = None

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

    monitor_address: Annotated[str, AfterValidator(host_and_port)] | None = None
    log_format: Annotated[Literal["text", "json"], BeforeValidator(str.lower)] = "text"
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] | None = (
        None
    )

    payments_per_second: Positive = 20
    sync_reads_per_second: Positive = 4
    retry_seconds: Positive = _DEFAULT.first_retry.total_seconds()
    provider_timeout_seconds: Positive = _DEFAULT.provider_timeout.total_seconds()
    sweep_seconds: Annotated[Positive, Field(ge=1)] = _DEFAULT.sweep_every.total_seconds()
    sync_seconds: Positive = _DEFAULT.sync_every.total_seconds()

    @model_validator(mode="before")
    @classmethod
    def _empty_is_unset(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An empty file of the secrets directory means the same as an empty variable."""
        return {name: value for name, value in given.items() if value != ""}

    @property
    def secrets(self) -> dict[str, str]:
        """Each secret that is set, by the name that an operator knows it by."""
        found = {}
        for name, value in self:
            if isinstance(value, SecretStr):
                found[variable := f"REFUND_LEDGER_{name.upper()}"] = value.get_secret_value()
                with suppress(ValueError):
                    if password := urlsplit(value.get_secret_value()).password:
                        found[f"The password in {variable}"] = password
        return found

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
    def why_it_cannot_pay(self) -> list[str]:
        """A provider is said to be in use, and this process has no way to reach it."""
        lacking = {
            "STRIPE_API_KEY": self.stripe_enabled and not self.stripe_api_key,
            "PAYOUT_URL": self.webhook_methods and not self.payout_url,
        }
        return [
            f"A worker that pays needs REFUND_LEDGER_{name}. Otherwise use --only decisions."
            for name, is_lacking in lacking.items()
            if is_lacking
        ]

    @property
    def all_simulated(self) -> bool:
        """The simulator stands in for Stripe alone. The shop's endpoint pays for real."""
        return self.simulated and not self.webhook_methods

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
        found = Settings(**overrides)
        return Settings(_secrets_dir=found.secrets_dir, **overrides) if found.secrets_dir else found
    except ValidationError as error:
        problems = error.errors(include_input=False)
        lines = (f"REFUND_LEDGER_{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in problems)
        raise BadInput("\n".join(lines)) from None
    except (OSError, SettingsError) as error:
        cause = error.__cause__ or error
        reason = cause if isinstance(cause, OSError) else "a file in it is not text"
        raise BadInput(f"REFUND_LEDGER_SECRETS_DIR: {reason}") from None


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
