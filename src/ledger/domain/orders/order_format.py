"""The orders that we accept: each field's limits, and the checks across fields.

A new field goes in its model in `order`, with a default, and here, with its limits.
"""

from datetime import datetime
from typing import Annotated

from pydantic import Field, ValidationError

from ledger.domain.common.errors import BadInput
from ledger.domain.common.formats import Accepting, Document
from ledger.domain.common.money import Currency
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
    require_unique,
)
from ledger.domain.orders.order import (
    SHIPPING,
    EntryStatus,
    Item,
    Line,
    Order,
    OrderStatus,
    Payment,
    Shipping,
    ShippingEvent,
    line_part,
)

MAX_LINES = 5_000

AcceptedStatus = Annotated[OrderStatus, AnyCase]
AcceptedItem = Annotated[Item, Accepting(line_id=Id, quantity=Quantity)]
AcceptedLine = Annotated[
    Line,
    Accepting(
        line_id=Id,
        name=Label | None,
        category=Label | None,
        quantity=Quantity,
        unit_price=Amount,
        discount=Amount,
        tax=Amount,
        final_sale=Flag,
        irreversible=Flag,
    ),
]
AcceptedShipping = Annotated[Shipping, Accepting(price=Amount, tax=Amount)]
AcceptedShippingEvent = Annotated[ShippingEvent, Accepting(at=Moment, description=Label)]
AcceptedPayment = Annotated[
    Payment,
    Accepting(
        provider=Method,
        reference=Id,
        captured=Amount,
        account=Id | None,
        capture_unconfirmed=Flag,
    ),
]
Items = Annotated[tuple[AcceptedItem, ...], Field(max_length=MAX_LINES)]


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
    """An order as the shop sent it: what the stream keeps, the contact details and its list of refunds."""

    email: str | None = None
    postal_code: str | None = None
    refunds: tuple[ReportedRefund, ...] | None = None
    refunded_total: int | None = None
    updated_at: datetime | None = None

    @property
    def order(self) -> Order:
        return Order(**{name: getattr(self, name) for name in Order.model_fields})

    @property
    def contact(self) -> dict[str, object]:
        return self.model_dump(include={"email", "postal_code"}, exclude_none=True)


class OrderFormat(Document[OrderRecord]):
    """The public order format."""

    root: Annotated[
        OrderRecord,
        Accepting(
            order_id=Id,
            customer_id=Id,
            currency=Currency,
            status=AcceptedStatus,
            placed_at=Moment,
            promised_by=Moment | None,
            shipped_at=Moment | None,
            delivered_at=Moment | None,
            customer_tier=Label | None,
            shipping_events=Annotated[tuple[AcceptedShippingEvent, ...], Field(max_length=500)],
            lines=Annotated[tuple[AcceptedLine, ...], Field(min_length=1, max_length=MAX_LINES)],
            discount=Amount,
            shipping=AcceptedShipping,
            tax_included=Flag,
            payments=Annotated[tuple[AcceptedPayment, ...], Field(max_length=50)],
            fraud_signal=Flag,
            email=Label | None,
            postal_code=Label | None,
            refunds=Annotated[tuple[ReportedRefund, ...], Field(max_length=1_000)] | None,
            refunded_total=Amount | None,
            updated_at=Moment | None,
        ),
    ]


def parse_order(data: object, ignored: set[str] | None = None) -> OrderRecord:
    """Validate an order. Shops add fields of their own: those are skipped, and named in `ignored`."""
    try:
        record = OrderFormat.model_validate(data).root
    except ValidationError as strict:
        try:
            record = OrderFormat.model_validate(data, extra="ignore").root
        except ValidationError as error:
            raise bad_input(error) from None
        if ignored is not None:
            unknown = (problem for problem in strict.errors() if problem["type"] == "extra_forbidden")
            ignored.update(field_name(problem).rpartition(".")[2] for problem in unknown)
    _check_sums(record)
    _check_references(record)
    return record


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
