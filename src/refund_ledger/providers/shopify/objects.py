"""What the API's replies must hold. A field that is absent is an error, and never an empty list."""

from decimal import Decimal
from typing import Annotated, Generic, TypeVar

from pydantic import AliasPath, AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

T = TypeVar("T")


class Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class Node(Object):
    id: Annotated[str, Field(pattern=r"^gid://shopify/\w+/[0-9]{1,30}$")]

    @property
    def number(self) -> int:
        return int(self.id.rpartition("/")[2])


class PageInfo(Object):
    has_next_page: bool
    end_cursor: str | None = None


class Page(Object, Generic[T]):
    nodes: list[T]
    page_info: PageInfo


class Sum(Object):
    amount: Decimal = Field(validation_alias=AliasPath("presentmentMoney", "amount"), ge=0, lt=10**15)
    currency: str = Field(validation_alias=AliasPath("presentmentMoney", "currencyCode"))


class Transaction(Node):
    kind: str
    status: str
    gateway: str | None
    manual_payment_gateway: bool
    error_code: str | None
    created_at: AwareDatetime
    amount_set: Sum
    parent_transaction: Node | None


class Units(Object):
    quantity: int | None
    line_item: Node


class RefundLine(Units):
    subtotal_set: Sum
    total_tax_set: Sum


class RefundRate(Object):
    subtotal_amount_set: Sum


class Refund(Node):
    note: str | None
    created_at: AwareDatetime | None
    processed_at: AwareDatetime
    transactions: Page[Transaction]
    refund_line_items: Page[RefundLine]
    refund_shipping_lines: Page[RefundRate]


class DisputeSummary(Node):
    status: str


class OrderMoney(Node):
    updated_at: AwareDatetime
    presentment_currency_code: str
    transactions: list[Transaction]
    refunds: list[Refund]
    disputes: list[DisputeSummary]


class Tax(Object):
    price_set: Sum


class Discount(Object):
    allocated_amount_set: Sum


class Duty(Object):
    price: Sum
    tax_lines: list[Tax]


class Product(Object):
    product_type: str
    tags: list[str]


class Line(Node):
    name: str
    sku: str | None
    quantity: int
    taxable: bool
    is_gift_card: bool
    requires_shipping: bool
    product: Product | None
    original_unit_price_set: Sum
    discount_allocations: list[Discount]
    tax_lines: list[Tax]
    duties: list[Duty]


class Rate(Object):
    original_price_set: Sum
    discount_allocations: list[Discount]
    tax_lines: list[Tax]


class Tracking(Object):
    company: str | None
    number: str | None


class Fulfilment(Node):
    status: str
    display_status: str | None
    created_at: AwareDatetime
    updated_at: AwareDatetime
    delivered_at: AwareDatetime | None
    tracking_info: list[Tracking]
    fulfillment_line_items: Page[Units]


class Customer(Node):
    first_name: str | None
    last_name: str | None
    tags: list[str]


class Address(Object):
    first_name: str | None
    last_name: str | None
    zip: str | None
    country_code: str | None = Field(alias="countryCodeV2")


class Order(OrderMoney):
    name: str
    created_at: AwareDatetime
    processed_at: AwareDatetime
    cancelled_at: AwareDatetime | None
    test: bool
    tags: list[str]
    email: str | None
    customer_locale: str | None
    taxes_included: bool
    duties_included: bool
    display_financial_status: str | None
    display_fulfillment_status: str
    total_price_set: Sum
    total_tax_set: Sum | None
    total_discounts_set: Sum | None
    total_tip_received_set: Sum
    original_total_duties_set: Sum | None
    original_total_additional_fees_set: Sum | None
    customer: Customer | None
    shipping_address: Address | None
    billing_address: Address | None
    line_items: Page[Line]
    shipping_lines: Page[Rate]
    fulfillments: list[Fulfilment]
