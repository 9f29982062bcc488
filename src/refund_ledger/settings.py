"""Settings come from REFUND_LEDGER_* variables, or from the embedded stack while it runs."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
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

from activities.providers.known import KNOWN, TRAITS
from activities.timing import Timing
from ledger.domain.common.errors import BadInput, Unavailable
from ledger.domain.orders.provider import Traits

STACK_FILE = "stack.json"
STORE_CREDIT = "store_credit"
SLACK_SETTINGS = ("slack_bot_token", "slack_signing_secret", "slack_workspace", "slack_channel")
_KEYS = {
    "stripe": ("stripe_api_key",),
    "paypal": ("paypal_client_id", "paypal_client_secret"),
    "shopify": ("shopify_shop", "shopify_client_id", "shopify_client_secret"),
    "woocommerce": ("woocommerce_url", "woocommerce_key", "woocommerce_secret"),
}

Positive = Annotated[float, Field(gt=0, le=1e7)]
_DEFAULT = Timing()


def _shop_methods(names: str) -> str:
    methods = names.lower().replace(",", " ").split()
    if {"stripe", "manual"} & set(methods):
        raise ValueError("should name the shop's own methods, such as paypal,store_credit")
    return ",".join(methods)


def _shopify_domain(shop: str) -> str:
    """The secret is sent there, so it can be no other host."""
    name = shop.lower().removeprefix("https://").removesuffix("/").removesuffix(".myshopify.com")
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise ValueError("should be the shop's own domain at Shopify, such as example.myshopify.com")
    return f"{name}.myshopify.com"


def _origins(hosts: str) -> str:
    """They go into a header, so each is held to a host's own characters."""
    origins = [
        host if "://" in host else f"https://{host}" for host in hosts.lower().replace(",", " ").split()
    ]
    if not all(re.fullmatch(r"https?://[a-z0-9.-]+(:[0-9]{1,5})?/?", origin) for origin in origins):
        raise ValueError("should list whole host names, such as photos.example.com,cdn.example.com")
    return ",".join(origin.removesuffix("/") for origin in origins)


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
    payout_statements: bool = False

    order_source: SecretStr | None = None
    order_source_secret: SecretStr | None = None
    order_source_format: Literal["ledger", "shopify", "woocommerce"] = "ledger"
    order_source_timeout_seconds: Annotated[Positive, Field(le=30)] = 5

    shopify_shop: Annotated[str, AfterValidator(_shopify_domain)] | None = None
    shopify_client_id: str | None = None
    shopify_client_secret: SecretStr | None = None
    shopify_api_version: Annotated[str, Field(pattern=r"^20[0-9]{2}-(01|04|07|10)$")] = "2026-10"
    shopify_api_base: str | None = None
    shopify_restock: Literal["returned", "always", "never"] = "returned"
    shopify_webhook_secret: SecretStr | None = None

    paypal_client_id: str | None = None
    paypal_client_secret: SecretStr | None = None
    paypal_api_base: str = "https://api-m.paypal.com"
    paypal_enabled: bool = False

    woocommerce_url: str | None = None
    woocommerce_key: SecretStr | None = None
    woocommerce_secret: SecretStr | None = None
    woocommerce_gateways: str = ""
    woocommerce_record_after_minutes: Positive = 60
    woocommerce_webhook_secret: SecretStr | None = None

    web_url: str = "http://127.0.0.1:8000"
    console_key: Path | None = None
    photo_hosts: Annotated[str, AfterValidator(_origins)] = ""
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_claim: str = "email"

    slack_bot_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    slack_workspace: Annotated[str, Field(pattern=r"^T[A-Z0-9]{2,30}$")] | None = None
    slack_channel: Annotated[str, Field(pattern=r"^[CG][A-Z0-9]{2,30}$")] | None = None
    slack_key: Path | None = None
    slack_api_base: str = "https://slack.com/api/"

    notify_url: SecretStr | None = None
    notify_secret: SecretStr | None = None
    notify_personal_data: bool = False

    screening: Annotated[Literal["phrases", "model"], BeforeValidator(str.lower)] = "phrases"
    screening_encoder: str | None = None
    screening_head: Path | None = None
    screening_timeout_seconds: Annotated[Positive, Field(le=20)] = 5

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

    @model_validator(mode="after")
    def _each_has_one_way(self) -> Self:
        sources = [
            name for name in ("shopify_shop", "woocommerce_url", "order_source") if getattr(self, name)
        ]
        if len(sources) > 1:
            names = " and ".join(f"REFUND_LEDGER_{name.upper()}" for name in sources)
            raise BadInput(f"{names} each say where orders come from. Give each shop its own ledger.")
        if both := sorted(self.connected & self.webhook_methods):
            raise BadInput(f"REFUND_LEDGER_PAYOUT_METHODS: {both[0]} is connected directly. Take it out.")
        return self

    @property
    def photo_origins(self) -> list[str]:
        return self.photo_hosts.replace(",", " ").split()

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
    def connected(self) -> frozenset[str]:
        """A process with no key is told by `stripe_enabled` or `paypal_enabled` that another has."""
        signs = {
            "stripe": self.stripe_api_key or self.stripe_enabled,
            "paypal": self.paypal_client_id or self.paypal_enabled,
            "shopify": self.shopify_shop,
            "woocommerce": self.woocommerce_url,
        }
        return frozenset(name for name, sign in signs.items() if sign)

    @property
    def providers(self) -> frozenset[str]:
        return self.webhook_methods | self.connected | ({STORE_CREDIT} if self.shopify_shop else set())

    @property
    def traits(self) -> dict[str, Traits]:
        return dict(TRAITS) | {name: KNOWN[name].traits for name in self.connected}

    def missing_keys(self, provider: str) -> list[str]:
        """The settings that this process lacks to call a provider, without their prefix."""
        return [name.upper() for name in _KEYS[provider] if not getattr(self, name)]

    @property
    def why_it_cannot_pay(self) -> list[str]:
        """A provider is said to be in use, and this process has no way to reach it."""
        lacking = [name for provider in sorted(self.connected) for name in self.missing_keys(provider)]
        lacking += ["PAYOUT_URL"] if self.webhook_methods and not self.payout_url else []
        return [
            f"A worker that pays needs REFUND_LEDGER_{name}. Otherwise use --only decisions."
            for name in lacking
        ]

    @property
    def all_simulated(self) -> bool:
        """The stack stands in for Stripe, and for its sample's Shopify. Any other provider pays for real."""
        is_sample = (self.shopify_api_base or "").startswith("http://127.0.0.1:")
        stood_in = {"stripe", "shopify"} if is_sample else {"stripe"}
        return self.simulated and not self.webhook_methods and self.connected <= stood_in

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
