"""How the ledger signs what it writes. A crash in the gateway keeps a refund's reason and loses its meta."""

import re
from typing import NamedTuple

from ledger.domain.orders.provider import RefundRequest

_MARK = re.compile(r"Refund Ledger (rf_[0-9a-f]{24}-[0-9]+) (ledger_\w+)(?: paid as ([\w-]{1,200}))?")


class Mark(NamedTuple):
    """With `paid_as`, it only records the refund that has this reference at Stripe or PayPal."""

    leg_id: str
    ledger_id: str
    paid_as: str | None = None

    @classmethod
    def of(cls, instruction: RefundRequest, paid_as: str | None = None) -> "Mark":
        return cls(instruction.leg_id, instruction.ledger_id, paid_as)

    @classmethod
    def found_in(cls, text: str) -> "Mark | None":
        match = _MARK.match(text)
        return cls(match[1], match[2], match[3]) if match else None

    def __str__(self) -> str:
        ids = f"Refund Ledger {self.leg_id} {self.ledger_id}"
        return f"{ids} paid as {self.paid_as}" if self.paid_as else ids
