"""What a model gets back. It may repeat any of this to the customer, so none names a flag or a limit."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from ledger.domain.common.money import show
from ledger.domain.order_stream.customer_messages import verdict_of
from ledger.domain.order_stream.refund import Status, Tier
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Quote, Verdict
from ledger.domain.orders.order import ShippingEvent, line_part
from ledger.domain.policy.rules import Policy

MAX_REFUNDS_LISTED = 20
HANDED_OFF = "A member of our team will take it from here."
_HINTS = {
    "unknown_tool": "Use a tool from the list that you were given.",
    "invalid_proposal": "Correct the field that the message names. get_order_status gives the line ids.",
    "unknown_reason": "Use one of the refund_reasons that get_order_status lists, if one is true.",
    "order_not_found": "Ask the customer to check the number. A guest must give email and postal_code.",
    "order_unavailable": "Promise nothing. Calling again in a few minutes is safe.",
    "refund_to_not_allowed": "Offer the original payment, or one of the refund_methods for this reason.",
    "refund_not_found": "Call get_refund_status with no arguments to list the customer's refunds.",
    "sign_in_required": "Ask the customer to sign in, or offer to escalate.",
    "quote_invalid": "Call check_return_eligibility again, and have the customer agree to the new quote.",
    "request_conflict": "Leave request_id out, or use a new one.",
    "unauthorized": "The application must send a current token of the right kind, as a bearer token.",
    "unknown_route": "/openapi.json lists the routes.",
    "unavailable": "Promise nothing. Calling again shortly is safe.",
}
_STOP = "Do not call again. Tell the customer the message."
_PRIVATE_BLOCKS = {"fraud_flag", "person_required", "too_many_requests"}


class Result(BaseModel):
    message: str = Field(description="Safe to say to the customer.")
    case_id: str | None = Field(None, description="Set when the conversation has been handed to a person.")

    def sums(self) -> Iterable[tuple[int, str]]:
        return ()

    def refunds_named(self) -> Iterable["RefundResult"]:
        return ()

    @property
    def outcome(self) -> str:
        return "ok"

    def handed_off(self, case_id: str) -> Self:
        return self.model_copy(update={"case_id": case_id, "message": f"{self.message} {HANDED_OFF}"})


class Failure(Result):
    error: str
    hint: str = Field(description="What the model should do next.")

    @classmethod
    def of(cls, code: str, message: str) -> Self:
        if code == "invalid_arguments":  # The field's name is for the model, not for the customer.
            return cls(error=code, message="We couldn't make that request.", hint=f"Correct this: {message}")
        return cls(error=code, message=message, hint=_HINTS.get(code, _STOP))

    @property
    def outcome(self) -> str:
        return self.error

    def handed_off(self, case_id: str) -> Self:
        return super().handed_off(case_id).model_copy(update={"hint": _STOP})


UNAVAILABLE = Failure.of("unavailable", "We can't look into this right now. Please try again shortly.")


class RefundResult(Result):
    refund_id: str
    order_id: str
    tier: Tier
    status: Status
    amount: int = Field(description="In minor units.")
    currency: str
    maximum: int | None = Field(description="Set when the amount asked for was too high.")
    reasons: list[str]
    rma: str | None
    bank_reference: str | None

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        references = ", ".join(leg.bank_reference for leg in verdict.legs if leg.bank_reference)
        told = {
            "amount": 0 if verdict.status == "blocked" else verdict.amount,
            "maximum": verdict.maximum if "exceeds_refundable" in verdict.reasons else None,
            "reasons": _public(verdict.tier, verdict.reasons),
            "bank_reference": references or None,
        }
        return cls.model_validate(verdict.model_dump() | told)

    def refunds_named(self) -> Iterable["RefundResult"]:
        return [self]

    @property
    def outcome(self) -> str:
        return " ".join([self.status, *self.reasons])


class RefundList(Result):
    refunds: list[RefundResult]

    def refunds_named(self) -> Iterable[RefundResult]:
        return self.refunds


class QuoteResult(Result):
    eligible: bool
    quote_id: str | None
    amount: int = Field(description="In minor units.")
    currency: str | None
    expires_at: datetime | None
    tier: Tier
    reasons: list[str]

    @classmethod
    def of(cls, quote: Quote) -> Self:
        return cls.model_validate(quote.model_dump() | {"reasons": _public(quote.tier, quote.reasons)})

    def sums(self) -> Iterable[tuple[int, str]]:
        return [(self.amount, str(self.currency))] if self.eligible else []

    @property
    def outcome(self) -> str:
        return "eligible" if self.eligible else " ".join(["ineligible", *self.reasons])


class OrderItem(BaseModel):
    line_id: str
    name: str | None
    quantity: int
    returnable: int = Field(description="Units that have not been refunded.")
    unit_price: int
    paid: int = Field(description="For all units, with discounts and tax, in minor units.")
    final_sale: bool


class OrderResult(RefundList):
    order_id: str
    status: str
    placed_at: datetime
    promised_by: datetime | None
    delivered_at: datetime | None
    currency: str
    total: int
    shipping: int
    items: list[OrderItem]
    shipping_events: list[ShippingEvent]
    refund_reasons: list[str] = Field(description="The reasons that the refund tools accept.")
    refund_methods: dict[str, list[str]] = Field(
        default_factory=dict, description="By reason, what refund_to may be besides the original payment."
    )

    @classmethod
    def of(cls, state: OrderState, policy: Policy, vouched: Collection[str] = ()) -> Self:
        order = state.order
        items = [
            OrderItem(
                **line.model_dump(include={"line_id", "name", "quantity", "unit_price", "final_sale"}),
                returnable=state.left[line_part(line.line_id)].units,
                paid=order.parts[line_part(line.line_id)].paid,
            )
            for line in order.lines
        ]
        return cls(
            **order.model_dump(
                include={"order_id", "status", "placed_at", "promised_by", "delivered_at", "currency"}
            ),
            message=f"Your order of {show(order.total, order.currency)} is {order.status}.",
            total=order.total,
            shipping=order.parts["shipping"].paid,
            items=items,
            shipping_events=list(order.shipping_events),
            refunds=refunds_of(state),
            refund_reasons=list(policy.reasons),
            refund_methods={
                reason: methods
                for reason, rule in policy.reasons.items()
                if (methods := [method for method in rule.refund_to if method in vouched])
            },
        )

    def sums(self) -> Iterator[tuple[int, str]]:
        prices = {price for item in self.items for price in (item.unit_price, item.paid)}
        return ((amount, self.currency) for amount in {self.total, self.shipping, *prices})


def refunds_of(state: OrderState) -> list[RefundResult]:
    """The latest first. A blocked proposal never was a refund."""
    made = [refund_id for refund_id, refund in reversed(state.refunds.items()) if refund.status != "blocked"]
    return [RefundResult.of(verdict_of(state, refund_id)) for refund_id in made[:MAX_REFUNDS_LISTED]]


def _public(tier: Tier, reasons: list[str]) -> list[str]:
    """Why a refund is reviewed would teach a customer how to stay under the limits."""
    if tier != "block":
        return []
    return [reason for reason in reasons if reason not in _PRIVATE_BLOCKS] or ["needs_person"]
