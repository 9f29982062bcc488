"""The orders that we accept: each field's limits, and the checks across fields.

A new field goes in its model in `order`, with a default, and here, with its limits.
"""

import re
from collections import Counter
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationError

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
    Whole,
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
    Shipment,
    ShipmentStatus,
    Shipping,
    ShippingEvent,
    line_part,
)

MAX_LINES = 5_000
MAX_SHIPMENTS = 500


def _country(code: str) -> str:
    if not re.fullmatch("[A-Za-z]{2}", code):
        raise ValueError("should be an ISO 3166 code of two letters, such as DE")
    return code.upper()


Tags = Annotated[tuple[Annotated[Label, Field(min_length=1)], ...], Field(max_length=500)]
Country = Annotated[str, AfterValidator(_country)]
AcceptedStatus = Annotated[OrderStatus, AnyCase]
AcceptedItem = Annotated[Item, Accepting(line_id=Id, quantity=Quantity)]
AcceptedLine = Annotated[
    Line,
    Accepting(
        line_id=Id,
        source_id=Id | None,
        sku=Id | None,
        name=Label | None,
        category=Label | None,
        quantity=Quantity,
        unit_price=Amount,
        discount=Amount,
        tax=Amount,
        final_sale=Flag,
        irreversible=Flag,
        tags=Tags,
        part_of=Id | None,
        removed=Annotated[int, Field(strict=True, ge=0), Whole],
        measure=Id | None,
    ),
]
AcceptedShipping = Annotated[Shipping, Accepting(price=Amount, tax=Amount, standard_price=Amount | None)]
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


class TrackedShipment(Shipment):
    """A tracking number leads to an address, so it is kept with the contact details."""

    tracking: str | None = None


AcceptedShipment = Annotated[
    TrackedShipment,
    Accepting(
        items=Annotated[Items, Field(min_length=1)],
        status=Annotated[ShipmentStatus, AnyCase],
        shipped_at=Moment | None,
        delivered_at=Moment | None,
        tracking=Label | None,
    ),
]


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

    shipments: tuple[TrackedShipment, ...] = ()
    customer_name: str | None = None
    links: tuple[str, ...] = ()
    email: str | None = None
    postal_code: str | None = None
    refunds: tuple[ReportedRefund, ...] | None = None
    refunded_total: int | None = None
    updated_at: datetime | None = None

    @property
    def order(self) -> Order:
        shipments = tuple(Shipment(**each.model_dump(exclude={"tracking"})) for each in self.shipments)
        return Order(**{name: getattr(self, name) for name in Order.model_fields} | {"shipments": shipments})

    @property
    def contact(self) -> dict[str, object]:
        """`tracking` has a number or None for each shipment."""
        personal = {"email", "postal_code", "customer_name", "links"}
        details = self.model_dump(mode="json", include=personal, exclude_defaults=True)
        tracking = [shipment.tracking for shipment in self.shipments]
        return details | ({"tracking": tracking} if any(tracking) else {})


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
            shipments=Annotated[tuple[AcceptedShipment, ...], Field(max_length=MAX_SHIPMENTS)],
            country=Country | None,
            locale=Id | None,
            tags=Tags,
            customer_tags=Tags,
            test=Flag,
            customer_name=Label | None,
            links=Annotated[tuple[Id, ...], Field(max_length=50)],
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
    _check_shipments(record)
    return record


def _check_sums(order: Order) -> None:
    require_unique("lines.line_id", (line.line_id for line in order.lines))
    for index, line in enumerate(order.lines):
        if line.removed > line.quantity:
            raise BadInput(
                f"lines.{index}.removed: {line.removed} is more than its quantity, {line.quantity}"
            )
        if line.part_of is not None and (
            line.part_of == line.line_id or line.part_of not in order.lines_by_id
        ):
            raise BadInput(f"lines.{index}.part_of: the order has no other line {line.part_of!r}")
        if line.discounted < 0:
            price = line.unit_price * line.quantity
            raise BadInput(f"lines.{index}.discount: {line.discount} is more than the line's price, {price}")
    goods = sum(line.discounted for line in order.lines)
    if order.discount > goods:
        raise BadInput(f"discount: {order.discount} is more than the lines' value, {goods}")
    for index, (name, part) in enumerate(order.parts_as_sold.items()):
        if part.tax > part.paid:
            field = SHIPPING if name == SHIPPING else f"lines.{index}"
            raise BadInput(f"{field}.tax: {part.tax} is more than the {part.paid} that includes it")
    if order.total > MAX_AMOUNT:
        raise BadInput(f"lines: the total, {order.total}, is above the limit of {MAX_AMOUNT}")


def _check_shipments(order: Order) -> None:
    sent: Counter[str] = Counter()
    for index, shipment in enumerate(order.shipments):
        for item in shipment.items:
            where = f"shipments.{index}.items"
            if item.line_id not in order.lines_by_id:
                raise BadInput(f"{where}: it holds {item.quantity} of {item.line_id!r}, and the order has 0")
            sent[item.line_id] += item.quantity * (shipment.status != "cancelled")
            if sent[item.line_id] > (ordered := order.lines_by_id[item.line_id].quantity):
                raise BadInput(
                    f"{where}: {sent[item.line_id]} of {item.line_id!r} are shipped, "
                    f"and the order has {ordered}"
                )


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
