"""An order as the shop states it, and what each part of it cost the customer."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, ValidationError

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import Currency, allocate
from ledger.domain.common.values import (
    MAX_AMOUNT,
    Amount,
    AnyCase,
    Flag,
    Id,
    Label,
    Method,
    Moment,
    PositiveAmount,
    Quantity,
    Value,
    bad_input,
    field_name,
)

MAX_LINES = 5_000
# No clock or time zone puts a date further ahead than this.
MAX_CLOCK_LEAD = timedelta(days=1)

OrderStatus = Annotated[Literal["pending", "shipped", "delivered", "cancelled"], AnyCase]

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


class Item(Value):
    line_id: Id
    quantity: Quantity


Items = Annotated[tuple[Item, ...], Field(max_length=MAX_LINES)]


class Line(Value):
    line_id: Id
    name: Label | None = None
    category: Label | None = None
    quantity: Quantity
    unit_price: Amount
    discount: Amount = 0
    tax: Amount = 0
    final_sale: Flag = False
    irreversible: Flag = False

    @property
    def is_irreversible(self) -> bool:
        """A gift card may be spent by the time that it is refunded."""
        category = "".join(filter(str.isalpha, self.category or "")).casefold()
        return self.irreversible or category in ("giftcard", "giftcards")

    @property
    def discounted(self) -> int:
        return self.unit_price * self.quantity - self.discount


class Shipping(Value):
    price: Amount = 0
    tax: Amount = 0


class ShippingEvent(Value):
    at: Moment
    description: Label


class Payment(Value):
    provider: Method
    reference: Id
    captured: Amount
    account: Id | None = None
    capture_unconfirmed: Flag = False

    def of(self, order: "Order") -> "OrderPayment":
        return OrderPayment(**dict(self), order_id=order.order_id, currency=order.currency)


class OrderPayment(Payment):
    """A payment, with what a provider that knows only the shop's orders needs to find it."""

    order_id: Id
    currency: Currency


class Order(Value):
    """What the stream keeps of an order: nothing here identifies a person."""

    order_id: Id
    customer_id: Id
    currency: Currency
    status: OrderStatus
    placed_at: Moment
    promised_by: Moment | None = None
    shipped_at: Moment | None = None
    delivered_at: Moment | None = None
    customer_tier: Label | None = None
    shipping_events: Annotated[tuple[ShippingEvent, ...], Field(max_length=500)] = ()
    lines: Annotated[tuple[Line, ...], Field(min_length=1, max_length=MAX_LINES)]
    discount: Amount = 0
    shipping: Shipping = Shipping()
    tax_included: Flag = False
    payments: Annotated[tuple[Payment, ...], Field(max_length=50)]
    fraud_signal: Flag = False

    @cached_property
    def parts(self) -> dict[str, Part]:
        """The paid value of each line and of the shipping."""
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
        return self.status in ("shipped", "delivered") or bool(self.shipped_at or self.delivered_at)

    def _part(self, units: int, price: int, tax: int) -> Part:
        return Part(units, price if self.tax_included else price + tax, tax)


class ReportedRefund(Value):
    """A refund that the shop says was made before or elsewhere."""

    reference: Id
    amount: PositiveAmount
    payment: Id | None = None
    items: Items = ()
    at: Moment | None = None
    ledger_refund_id: Id | None = None
    provider_reference: Id | None = None
    status: Annotated[EntryStatus, AnyCase] = "paid"


class OrderRecord(Order):
    """The public order format."""

    email: Label | None = None
    postal_code: Label | None = None
    refunds: Annotated[tuple[ReportedRefund, ...], Field(max_length=1_000)] | None = None
    refunded_total: Amount | None = None
    updated_at: Moment | None = None

    @property
    def order(self) -> Order:
        return Order(**{name: getattr(self, name) for name in Order.model_fields})

    @property
    def contact(self) -> dict[str, object]:
        return self.model_dump(include={"email", "postal_code"}, exclude_none=True)


def parse_order(data: object, ignored: set[str] | None = None) -> OrderRecord:
    """Validate an order. Shops add fields of their own: those are skipped, and named in `ignored`."""
    try:
        record = OrderRecord.model_validate(data)
    except ValidationError as strict:
        try:
            record = OrderRecord.model_validate(data, extra="ignore")
        except ValidationError as error:
            raise bad_input(error) from None
        if ignored is not None:
            unknown = (problem for problem in strict.errors() if problem["type"] == "extra_forbidden")
            ignored.update(field_name(problem).rpartition(".")[2] for problem in unknown)
    _check_sums(record)
    _check_references(record)
    return record


def require_unique(field: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise BadInput(f"{field}: {value!r} appears {count} times")


def _check_sums(order: Order) -> None:
    require_unique("lines.line_id", (line.line_id for line in order.lines))
    for index, line in enumerate(order.lines):
        if line.discounted < 0:
            price = line.unit_price * line.quantity
            raise BadInput(f"lines.{index}.discount: {line.discount} is more than the line's price, {price}")
    goods = sum(line.discounted for line in order.lines)
    if order.discount > goods:
        raise BadInput(f"discount: {order.discount} is more than the lines' value, {goods}")
    for index, (name, part) in enumerate(order.parts.items()):
        if part.tax > part.paid:
            field = SHIPPING if name == SHIPPING else f"lines.{index}"
            raise BadInput(f"{field}.tax: {part.tax} is more than the {part.paid} that includes it")
    if order.total > MAX_AMOUNT:
        raise BadInput(f"lines: the total, {order.total}, is above the limit of {MAX_AMOUNT}")


def _check_references(record: OrderRecord) -> None:
    payments = [payment.reference for payment in record.payments]
    require_unique("payments.reference", payments)
    require_unique("refunds.reference", (refund.reference for refund in record.refunds or ()))
    for index, refund in enumerate(record.refunds or ()):
        if refund.payment is not None and refund.payment not in payments:
            raise BadInput(f"refunds.{index}.payment: the order has no payment {refund.payment!r}")
        require_unique(f"refunds.{index}.items.line_id", (item.line_id for item in refund.items))
        for item in refund.items:
            if line_part(item.line_id) not in record.parts:
                raise BadInput(f"refunds.{index}.items: the order has no line {item.line_id!r}")
