"""The ids that mark a refund as the ledger's, packed into the one field that PayPal keeps for them."""

import re
from typing import NamedTuple

from ledger.domain.common import ids
from ledger.domain.orders.provider import RefundRequest

# PayPal gives back only these characters and a few more, and 127 in all.
_FORMAT = re.compile(r"([\w-]{1,40})\.([\w-]{1,50})\.(order_[0-9a-f]{24})", re.ASCII)


class Marks(NamedTuple):
    ledger_id: str | None = None
    leg_id: str | None = None
    order_id: str | None = None


def write(instruction: RefundRequest) -> str:
    return f"{instruction.ledger_id}.{instruction.leg_id}.{_digest(instruction.order_id)}"


def read(custom_id: str | None, order_id: str | None) -> Marks:
    """`order_id` is the order that is asking.

    One capture may pay for several orders. Another order's refund keeps its digest for an order id,
    which is enough for the ledger to tell that it is not this order's.
    """
    if not (match := _FORMAT.fullmatch(custom_id or "")):
        return Marks()
    ledger_id, leg_id, digest = match.groups()
    is_anothers = order_id is not None and digest != _digest(order_id)
    return Marks(ledger_id, leg_id, digest if is_anothers else order_id)


def _digest(order_id: str) -> str:
    """An order id may have 200 characters of any script, so it cannot be sent as it is."""
    return ids.derive("order", order_id)
