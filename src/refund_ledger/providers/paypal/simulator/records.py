"""What the simulated account holds. Amounts are decimals in major units, as at PayPal."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal


def new_id() -> str:
    return secrets.token_hex(9).upper()[:17]


@dataclass
class Capture:
    id: str
    order_id: str | None
    amount: Decimal
    currency: str
    created_at: datetime
    updated_at: datetime
    status: str = "COMPLETED"
    refunds: list["Refund"] = field(default_factory=list)

    @property
    def refunded(self) -> Decimal:
        return sum((refund.amount for refund in self.refunds if refund.is_paid), Decimal(0))


@dataclass
class Refund:
    id: str
    capture: Capture = field(repr=False, compare=False)
    amount: Decimal
    total_refunded: Decimal
    custom_id: str | None
    # Each status that it has had, with its time, because the search shows an older one.
    history: list[tuple[datetime, str]]

    @property
    def created_at(self) -> datetime:
        return self.history[0][0]

    @property
    def status(self) -> str:
        return self.history[-1][1]

    @property
    def is_paid(self) -> bool:
        """The money has gone, or is on its way."""
        return self.status in ("COMPLETED", "PENDING")


@dataclass
class Dispute:
    id: str
    capture: Capture
    amount: Decimal
    stage: str
    created_at: datetime
    updated_at: datetime
    outcome: str | None = None
    refunded: Decimal | None = None


@dataclass
class Account:
    captures: dict[str, Capture] = field(default_factory=dict)
    refunds: dict[str, Refund] = field(default_factory=dict)
    disputes: dict[str, Dispute] = field(default_factory=dict)

    def add_refund(
        self, capture: Capture, amount: Decimal, custom_id: str | None, status: str, now: datetime
    ) -> Refund:
        total = capture.refunded + (0 if status == "FAILED" else amount)
        refund = Refund(new_id(), capture, amount, total, custom_id, [(now, status)])
        capture.refunds.append(refund)
        self.refunds[refund.id] = refund
        return refund
