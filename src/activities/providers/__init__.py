"""A payment provider can be read, and can be sent one instruction. Some also give a statement."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, Protocol, runtime_checkable

from ledger.domain.common.errors import Unavailable
from ledger.domain.orders.order import Payment
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.orders.provider import Answer, CannotStopShipping, PaymentSnapshot, RefundRequest, Traits
from ledger.finance.statement import Line


class ProviderUnavailable(Unavailable):
    """A read failed. Nothing may be concluded from it."""


class Provider(Protocol):
    @property
    def traits(self) -> Traits: ...

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        """All of the payment's refunds and any dispute that blocks. `thorough` adds what costs more calls."""

    def send(self, instruction: RefundRequest) -> Answer:
        """One request, never retried. Every failure is an answer, not an exception."""

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        """References of payments that are worth reading again."""


@runtime_checkable
class GivesStatements(Protocol):
    """A provider that has this method is reconciled."""

    def statement(self, start: datetime, end: datetime, account: str | None) -> Iterator[Line]:
        """Every refund that the account made in that time, whoever asked for it."""


class Prepares(Protocol):
    """A provider whose traits say that it `prepares`."""

    def prepare(self, draft: RefundRequest) -> str | CannotStopShipping:
        """Works out what `send` will need, and stops unsent goods if asked to. It may be called again."""


class UnusableOrder(NamedTuple):
    """`refunds` counts those that it lists, since one more is news even if the problem is the same."""

    order_id: str | None
    problem: str
    refunds: int = 0


@runtime_checkable
class ListsOrders(Protocol):
    """A provider that is also the shop. Its orders are polled, because webhooks get lost."""

    def orders_since(self, since: datetime) -> Iterator[OrderRecord | UnusableOrder]:
        """Every order that was made or changed since then."""
