"""What a provider says that it refunded, from its API or from a report that finance downloaded."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from ledger.domain.common.money import exponent
from ledger.domain.orders.provider import ProviderRefundStatus


class Line(NamedTuple):
    """A refund, or the return of one that failed.

    `amount` is positive and in major units of `currency`, which is upper case. That is the customer's
    currency where the source gives it, and the settlement currency otherwise. Only the API gives a
    `status`, and a report may lack the refund's `reference`, its `payment` and our `leg_id`.
    """

    where: str
    kind: Literal["refund", "failure"]
    at: datetime
    amount: Decimal
    currency: str
    transaction: str | None = None
    reference: str | None = None
    payment: str | None = None
    leg_id: str | None = None
    status: ProviderRefundStatus | None = None

    @property
    def name(self) -> str:
        return self.reference or self.transaction or self.where

    @property
    def minor(self) -> int:
        return round(self.amount.scaleb(exponent(self.currency)))


class Statement(NamedTuple):
    """`span` is the first and last time of any row in a report, refund or not."""

    lines: Sequence[Line]
    span: tuple[datetime, datetime] | None
    other_rows: int
