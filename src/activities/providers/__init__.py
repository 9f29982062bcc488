"""A payment provider can be read, and can be sent one instruction. Some also give a statement."""

from collections.abc import Iterator
from datetime import datetime
from typing import Protocol, runtime_checkable

from ledger.domain.common.errors import Unavailable
from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import Answer, PaymentSnapshot, RefundRequest, Traits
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
