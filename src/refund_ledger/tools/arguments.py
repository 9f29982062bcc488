"""What a model may pass. No tool has a parameter for the customer, the evidence or the tier."""

from typing import Annotated

from pydantic import Field

from ledger.domain.common.values import Flag, Id, Label, Method, Name, OrDigits, PositiveAmount, Text, Value
from ledger.domain.orders.order_format import Items
from ledger.domain.requests.proposal import AcceptedAssessment

OrderId = Annotated[Id, Field(description="The order's number, as the customer gives it.")]


class OrderQuery(Value):
    order_id: OrderId
    email: Label | None = Field(None, description="Only for a customer who is not signed in.")
    postal_code: Annotated[Label, OrDigits] | None = Field(None, description="Only together with email.")


class OrderListQuery(Value):
    after: Id | None = Field(None, description="For older orders: the `next` of the page before.")


class ReturnQuery(Value):
    order_id: OrderId
    reason: Name = Field(description="One of the refund_reasons that get_order_status lists.")
    items: Items = Field((), description="Lines and quantities, with each line_id from get_order_status.")
    shipping: Flag = Field(False, description="Whether the customer also asks for the shipping cost.")
    amount: PositiveAmount | None = Field(
        None,
        description="Leave it out to refund what the items cost. Or a lower sum, in minor units (cents).",
    )
    additional: Flag = Field(
        False, description="True only if this is another refund and no repeat of an earlier one."
    )
    refund_to: Method | None = Field(
        None,
        description="Leave it out to refund the original payment. Or, if the customer chose it, a method "
        "from the refund_methods that get_order_status lists.",
    )
    summary: Text | None = Field(None, description="What happened, in a sentence, for the reviewer.")
    customer_message: Text | None = Field(None, description="The customer's own words.")
    assessment: AcceptedAssessment | None = Field(
        None, description="Your own view. It never approves anything."
    )


class RefundProposal(ReturnQuery):
    request_id: Id | None = Field(None, description="Optional. The same id always gets the same refund.")


class QuoteChoice(Value):
    quote_id: Name = Field(description="From check_return_eligibility, in this conversation.")


class RefundQuery(Value):
    refund_id: Name | None = None
    order_id: Id | None = None


class Handoff(Value):
    intent: Label = Field(description="What the customer wants.")
    order_id: Id | None = None
    summary: Text | None = Field(
        None, description="Why it needs a person, and what you have told the customer."
    )
