"""The services that settings alone connect. Each has a module `connection` in its provider's package.

They are imported when they are used, so that a process loads only the SDKs that it needs.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from activities.providers import Provider, UnusableOrder
from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.settings import Settings

SHOPS = frozenset({"shopify", "woocommerce"})


class Check(NamedTuple):
    """One line of `connect --check`. If it has not `passed`, `text` says what to do."""

    passed: bool
    text: str


class Shop(Protocol):
    """Both methods raise `Unavailable` if the shop cannot say."""

    def order(self, order_id: str) -> OrderRecord | None:
        """By the number that the customer quotes. It raises `BadInput` for an order that cannot be used."""

    def order_named_by(self, topic: str, webhook: object) -> OrderRecord | UnusableOrder | None:
        """The order that a signed webhook is about, as it is now."""

    def history(self) -> Iterator[OrderRecord | UnusableOrder]:
        """Every order."""


class Connection(Protocol):
    def providers(self, settings: Settings) -> dict[str, Provider]: ...

    def check(self, settings: Settings, pays: bool) -> Iterator[Check]:
        """Tests the credentials, and moves no money. Unless it `pays`, reading is enough."""


class ShopConnection(Connection, Protocol):
    def shop(self, settings: Settings) -> Shop: ...


def connection(name: str, settings: Settings) -> Connection:
    if missing := settings.missing_keys(name):
        raise BadInput(f"Set {' and '.join(f'REFUND_LEDGER_{setting}' for setting in missing)}.")
    return cast(Connection, import_module(f"refund_ledger.providers.{name}.connection"))


def shop_of(settings: Settings) -> Shop:
    [name] = SHOPS & settings.connected
    return cast(ShopConnection, connection(name, settings)).shop(settings)
