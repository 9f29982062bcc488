"""What the shop must send, when a claim is settled in goods."""

from collections.abc import Iterable

from ledger.domain.order_stream.refund import LegPlan, Refund
from ledger.domain.orders.order import Item, Order, line_part
from ledger.domain.orders.provider import NamedItem


def to_send(order: Order, refund: Refund) -> tuple[NamedItem, ...]:
    """After a short return, only what came back is replaced."""
    if not refund.is_replacement:
        return ()
    units = {share.part: share.units for share in refund.shares}
    settled = (
        Item(line_id=item.line_id, quantity=units.get(line_part(item.line_id), 0))
        for item in refund.request.items
    )
    return named(order, (item for item in settled if item.quantity))


def sent_with(order: Order, refund: Refund, leg: LegPlan) -> tuple[NamedItem, ...]:
    """The value may be drawn from several payments. The goods go with the first, so that they go once."""
    return to_send(order, refund) if leg.start == 0 else ()


def named(order: Order, items: Iterable[Item]) -> tuple[NamedItem, ...]:
    """A blocked request may name a line that the order does not have."""
    return tuple(
        NamedItem(**dict(item), **(line.model_dump(include={"sku", "source_id", "name"}) if line else {}))
        for item in items
        for line in [order.lines_by_id.get(item.line_id)]
    )
