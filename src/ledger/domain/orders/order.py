"""An order as the shop states it, and what each part of it cost the customer.

Events hold these models, so they have no limits. Those are in `order_format`.
"""

from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from ledger.domain.common.money import allocate
from ledger.domain.common.values import Value

# No clock or time zone puts a date further ahead than this.
MAX_CLOCK_LEAD = timedelta(days=1)

OrderStatus = Literal["pending", "shipped", "delivered", "cancelled"]
ShipmentStatus = Literal["shipped", "delivered", "cancelled"]

# Only `paid` says that money moved. `unconfirmed` is a record that a shop makes whether or not it did.
EntryStatus = Literal["paid", "pending", "unconfirmed", "failed"]

# A refund draws on parts: each line, the shipping, and whatever was captured beyond the order's total.
SHIPPING = "shipping"
SURPLUS = "surplus"


def line_part(line_id: str) -> str:
    return f"line:{line_id}"


class Part(NamedTuple):
    units: int
    paid: int
    tax: int

    def without(self, units: int) -> "Part":
        kept = self.units - units
        paid = self.paid - self.cost_of(units)
        return Part(kept, paid, min(paid, self.tax - self.tax * units // self.units))

    def cost_of(self, units: int) -> int:
        return self.paid * units // self.units if self.units else 0


class Item(Value):
    line_id: str
    quantity: int


class Line(Value):
    """`removed` units were edited or exchanged out of the order. The prices are still for all of them.

    Goods sold by weight or length are one unit, and `measure` says how much that is.
    """

    line_id: str
    source_id: str | None = None
    sku: str | None = None
    name: str | None = None
    category: str | None = None
    quantity: int
    unit_price: int
    discount: int = 0
    tax: int = 0
    final_sale: bool = False
    irreversible: bool = False
    tags: tuple[str, ...] = ()
    part_of: str | None = None
    removed: int = 0
    measure: str | None = None

    @property
    def is_irreversible(self) -> bool:
        """A gift card may be spent by the time that it is refunded."""
        category = "".join(filter(str.isalpha, self.category or "")).casefold()
        return self.irreversible or category in ("giftcard", "giftcards")

    @property
    def discounted(self) -> int:
        return self.unit_price * self.quantity - self.discount


class Shipping(Value):
    price: int = 0
    tax: int = 0
    standard_price: int | None = None


class Shipment(Value):
    items: tuple[Item, ...]
    status: ShipmentStatus
    shipped_at: datetime | None = None
    delivered_at: datetime | None = None


class ShippingEvent(Value):
    at: datetime
    description: str


class Payment(Value):
    provider: str
    reference: str
    captured: int
    account: str | None = None
    capture_unconfirmed: bool = False

    def of(self, order: "Order") -> "OrderPayment":
        return OrderPayment(**dict(self), order_id=order.order_id, currency=order.currency)


class OrderPayment(Payment):
    """A payment, with what a provider that knows only the shop's orders needs to find it."""

    order_id: str
    currency: str


class Order(Value):
    """What the stream keeps of an order: nothing here identifies a person."""

    order_id: str
    customer_id: str
    currency: str
    status: OrderStatus
    placed_at: datetime
    promised_by: datetime | None = None
    shipped_at: datetime | None = None
    delivered_at: datetime | None = None
    customer_tier: str | None = None
    shipping_events: tuple[ShippingEvent, ...] = ()
    lines: tuple[Line, ...]
    discount: int = 0
    shipping: Shipping = Shipping()
    tax_included: bool = False
    payments: tuple[Payment, ...]
    fraud_signal: bool = False
    shipments: tuple[Shipment, ...] = ()
    country: str | None = None
    locale: str | None = None
    tags: tuple[str, ...] = ()
    customer_tags: tuple[str, ...] = ()
    test: bool = False

    @cached_property
    def lines_by_id(self) -> dict[str, Line]:
        return {line.line_id: line for line in self.lines}

    @cached_property
    def parts(self) -> dict[str, Part]:
        """The paid value of each line and of the shipping, less the units that were removed."""
        removed = {line_part(line.line_id): line.removed for line in self.lines if line.removed}
        sold = self.parts_as_sold
        return sold | {name: sold[name].without(units) for name, units in removed.items()}

    @cached_property
    def parts_as_sold(self) -> dict[str, Part]:
        discounts = allocate(self.discount, [line.discounted for line in self.lines])
        parts = {
            line_part(line.line_id): self._part(line.quantity, line.discounted - discount, line.tax)
            for line, discount in zip(self.lines, discounts, strict=True)
        }
        return parts | {SHIPPING: self._part(0, self.shipping.price, self.shipping.tax)}

    @cached_property
    def total(self) -> int:
        return sum(part.paid for part in self.parts.values())

    @property
    def has_left(self) -> bool:
        """Whether this version shows that goods have been sent."""
        if any(shipment.status != "cancelled" for shipment in self.shipments):
            return True
        return self.status in ("shipped", "delivered") or bool(self.shipped_at or self.delivered_at)

    def _part(self, units: int, price: int, tax: int) -> Part:
        return Part(units, price if self.tax_included else price + tax, tax)
