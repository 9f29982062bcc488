"""Where each unit of an order is: which parcel holds it, or that none does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from ledger.domain.common.money import fill
from ledger.domain.common.values import Value
from ledger.domain.orders.order import Order, OrderStatus


class Units(Value):
    """Some units of one line that travel together."""

    line_id: str
    quantity: int
    status: OrderStatus
    shipped_at: datetime | None = None
    delivered_at: datetime | None = None

    @property
    def have_left(self) -> bool:
        return self.status in ("shipped", "delivered")

    def times(self, quantity: int) -> "Units":
        return self.model_copy(update={"quantity": quantity})


class Whereabouts:
    """With no shipments, the order's own status and dates stand for every unit."""

    def __init__(self, order: Order) -> None:
        self._order = order
        self._parcels: defaultdict[str, list[Units]] = defaultdict(list)
        for shipment in order.shipments:
            if shipment.status != "cancelled":
                dates = shipment.model_dump(include={"status", "shipped_at", "delivered_at"})
                for item in shipment.items:
                    self._parcels[item.line_id].append(Units(**dict(item), **dates))

    def of(self, line_id: str) -> list[Units]:
        order, line = self._order, self._order.lines_by_id[line_id]
        if not order.shipments:
            return [self.of_the_order(line_id, line.quantity)]
        parcels = self._parcels[line_id]
        # What an edit removed is taken to be what had not been sent.
        unsent = line.quantity - line.removed - sum(units.quantity for units in parcels)
        status: OrderStatus = "cancelled" if order.status == "cancelled" else "pending"
        if unsent > 0 or not parcels:
            return [*parcels, Units(line_id=line_id, quantity=max(unsent, 0), status=status)]
        return parcels

    def of_the_order(self, line_id: str = "", quantity: int = 1) -> Units:
        order = self._order
        return Units(
            line_id=line_id,
            quantity=quantity,
            status=order.status,
            shipped_at=order.shipped_at,
            delivered_at=order.delivered_at,
        )

    def sent(self, line_id: str) -> int:
        if line_id not in self._order.lines_by_id:
            return 0
        if not self._order.shipments:
            return self._order.lines_by_id[line_id].quantity if self._order.has_left else 0
        return sum(units.quantity for units in self._parcels[line_id])


def less(parcels: Sequence[Units], taken: Iterable[Units]) -> list[Units]:
    """A parcel is known again by its dates. If those have changed, the newest of its kind is taken for it."""
    left = [units.quantity for units in parcels]
    for gone in taken:
        ranked = sorted(range(len(parcels)), key=lambda index: _likeness(parcels[index], gone), reverse=True)
        for index, cut in zip(ranked, fill(gone.quantity, [left[index] for index in ranked]), strict=True):
            left[index] -= cut
    return [units.times(quantity) for units, quantity in zip(parcels, left, strict=True) if quantity]


def _likeness(units: Units, other: Units) -> tuple[bool, bool, bool, float]:
    date = units.delivered_at or units.shipped_at
    return (
        units.have_left == other.have_left,
        units.shipped_at == other.shipped_at,
        units.delivered_at == other.delivered_at,
        date.timestamp() if date else 0,
    )
