"""What the shop must send, when a claim is settled in goods."""

from ledger.domain.order_stream.refund import LegPlan, Refund
from ledger.domain.orders.order import Order
from ledger.domain.orders.provider import NamedItem
from ledger.domain.payments.instructions import items_of


def to_send(order: Order, refund: Refund) -> tuple[NamedItem, ...]:
    return items_of(order, refund) if refund.is_replacement and refund.shares else ()


def sent_with(order: Order, refund: Refund, leg: LegPlan) -> tuple[NamedItem, ...]:
    """The value may be drawn from several payments. The goods go with the first, so that they go once."""
    return to_send(order, refund) if leg.start == 0 else ()
