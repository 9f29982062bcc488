"""What a model gets back. It may repeat any of this to the customer, so none names a flag or a limit."""

from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Literal, Self

from pydantic import BaseModel, Field

from ledger.domain.decisions.terms import Rulebook
from ledger.domain.order_stream.customer_messages import verdict_of
from ledger.domain.order_stream.refund import Status, Tier
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import (
    EligiblePart,
    IneligibleItem,
    ItemAnswer,
    OtherReason,
    Quote,
    Verdict,
)
from ledger.domain.orders.order import (
    Line,
    Order,
    OrderStatus,
    Shipment,
    ShipmentStatus,
    ShippingEvent,
    line_part,
)
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.orders.units import Whereabouts
from ledger.domain.payments.instructions import named
from ledger.domain.policy.messages import Wording
from ledger.domain.policy.rules import Policy

MAX_REFUNDS_LISTED = 20
_HINTS = {
    "unknown_tool": "Use a tool from the list that you were given.",
    "invalid_proposal": "Correct the field that the message names. get_order_status gives the line ids.",
    "unknown_reason": "Use one of the refund_reasons that get_order_status lists, if one is true.",
    "order_not_found": "Check the number, or call list_orders. A guest must give email and postal_code.",
    "order_unavailable": "Promise nothing. Calling again in a few minutes is safe.",
    "refund_to_not_allowed": "Offer the original payment, or one of the refund_methods for this reason.",
    "refund_not_found": "Call get_refund_status with no arguments to list the customer's refunds.",
    "sign_in_required": "Ask the customer to sign in, or offer to escalate.",
    "quote_invalid": "Call check_return_eligibility again, and have the customer agree to the new quote.",
    "request_conflict": "Leave request_id out, or use a new one.",
    "shadow_mode": "It is noted, and people decide it. Promise and refuse nothing, and do not call again.",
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

    def handed_off(self, case_id: str, wording: Wording) -> Self:
        message = f"{self.message} {wording.say('handed_off')}"
        return self.model_copy(update={"case_id": case_id, "message": message})


class Failure(Result):
    error: str
    hint: str = Field(description="What the model should do next.")

    @classmethod
    def of(cls, code: str, message: str) -> Self:
        return cls(error=code, message=message, hint=_HINTS.get(code, _STOP))

    @classmethod
    def of_arguments(cls, problem: str, wording: Wording) -> Self:
        """The field's name is for the model, not for the customer."""
        code = "invalid_arguments"
        return cls(error=code, message=wording.say(code), hint=f"Correct this: {problem}")

    @property
    def outcome(self) -> str:
        return self.error

    def handed_off(self, case_id: str, wording: Wording) -> Self:
        return super().handed_off(case_id, wording).model_copy(update={"hint": _STOP})


UNAVAILABLE = Failure.of("unavailable", Wording().say("unavailable"))


class Claim(Result):
    """What a refund and a quote both say."""

    reason: str | None = None
    items: list[ItemAnswer] = []
    amount: int = Field(
        description="What the customer gets, in minor units. 0 for a replacement, and while needs_an_amount."
    )
    needs_an_amount: bool = Field(False, description="True until a reviewer has named the sum.")
    fees: int = Field(0, description="What the shop keeps, in minor units. It is already off the amount.")
    restocking_fee: int = 0
    return_fee: int = 0
    refund_to: str | None = None
    maximum: int | None = Field(None, description="Set when the amount asked for was too high.")


class RefundResult(Claim):
    refund_id: str
    order_id: str
    tier: Tier
    status: Status
    currency: str
    reasons: list[str]
    rma: str | None
    bank_reference: str | None

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        references = ", ".join(leg.bank_reference for leg in verdict.legs if leg.bank_reference)
        told = _told(verdict, is_blocked=verdict.status == "blocked")
        return cls.model_validate(told | {"bank_reference": references or None})

    def refunds_named(self) -> Iterable["RefundResult"]:
        return [self]

    @property
    def outcome(self) -> str:
        return " ".join([self.status, *self.reasons])


class RefundList(Result):
    refunds: list[RefundResult]

    def refunds_named(self) -> Iterable[RefundResult]:
        return self.refunds


class QuoteResult(Claim):
    eligible: bool
    quote_id: str | None
    currency: str | None
    expires_at: datetime | None
    tier: Tier
    reasons: list[str]
    ineligible_items: list[IneligibleItem] = Field([], description="Each item that is in the way, and why.")
    eligible_part: EligiblePart | None = Field(
        None, description="What would be eligible for the same reason. Ask for its quote if they want it."
    )
    other_reasons: list[OtherReason] = Field(
        [], description="These would cover the items. Use one only if the customer has said that it is true."
    )

    @classmethod
    def of(cls, quote: Quote) -> Self:
        return cls.model_validate(_told(quote, is_blocked=not quote.eligible))

    def sums(self) -> Iterable[tuple[int, str]]:
        figures = [
            amount for amount in (self.amount, self.fees, self.restocking_fee, self.return_fee) if amount
        ]
        return [(amount, str(self.currency)) for amount in (*figures, self.maximum) if amount is not None]

    @property
    def outcome(self) -> str:
        return "eligible" if self.eligible else " ".join(["ineligible", *self.reasons])


class Parcel(BaseModel):
    quantity: int
    status: OrderStatus
    shipped_at: datetime | None
    delivered_at: datetime | None


class OrderItem(BaseModel):
    line_id: str
    name: str | None
    quantity: int
    returnable: int = Field(description="Units that have not been refunded.")
    unit_price: int
    paid: int = Field(description="For all units, with discounts and tax, in minor units.")
    final_sale: bool
    status: OrderStatus | Literal["mixed"]
    shipments: list[Parcel] = Field(description="Where its units are. Those not yet sent are pending.")

    @classmethod
    def of(cls, line: Line, state: OrderState, whereabouts: Whereabouts) -> Self:
        parcels = [Parcel.model_validate(units.model_dump()) for units in whereabouts.of(line.line_id)]
        return cls(
            **line.model_dump(include={"line_id", "name", "quantity", "unit_price", "final_sale"}),
            returnable=state.left[line_part(line.line_id)].units,
            paid=state.order.parts[line_part(line.line_id)].paid,
            status=parcels[0].status if len({parcel.status for parcel in parcels}) == 1 else "mixed",
            shipments=parcels,
        )


class ShippedItem(BaseModel):
    line_id: str
    name: str | None
    quantity: int


class ShipmentResult(BaseModel):
    status: ShipmentStatus
    items: list[ShippedItem]
    shipped_at: datetime | None
    delivered_at: datetime | None
    tracking: str | None = Field(description="The carrier's tracking number, if the shop gave one.")

    @classmethod
    def of(cls, shipment: Shipment, order: Order, tracking: str | None) -> Self:
        items = [item.model_dump() for item in named(order, shipment.items)]
        return cls.model_validate(shipment.model_dump() | {"items": items, "tracking": tracking})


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
    shipments: list[ShipmentResult] = Field([], description="Empty if the shop has listed none.")
    shipping_events: list[ShippingEvent]
    refund_reasons: list[str] = Field(description="The reasons that the refund tools accept.")
    reason_descriptions: dict[str, str] = Field(
        default_factory=dict, description="What the shop means by each reason, where it has said."
    )
    refund_methods: dict[str, list[str]] = Field(
        default_factory=dict, description="By reason, what refund_to may be besides the original payment."
    )

    @classmethod
    def of(
        cls,
        state: OrderState,
        policy: Policy,
        vouched: Collection[str] = (),
        tracking: Iterable[str | None] = (),
    ) -> Self:
        """`tracking` has a number or None for each shipment, and is empty once it has been erased."""
        order, numbers = state.order, dict(enumerate(tracking))
        wording, whereabouts = Wording(policy, order.locale), Whereabouts(order)
        return cls(
            **order.model_dump(
                include={"order_id", "status", "placed_at", "promised_by", "delivered_at", "currency"}
            ),
            message=wording.say(f"order_is_{order.status}", total=wording.sum(order.total, order.currency)),
            total=order.total,
            shipping=order.parts["shipping"].paid,
            items=[OrderItem.of(line, state, whereabouts) for line in order.lines],
            shipments=[
                ShipmentResult.of(shipment, order, numbers.get(index))
                for index, shipment in enumerate(order.shipments)
            ],
            shipping_events=list(order.shipping_events),
            refunds=refunds_of(state, policy),
            refund_reasons=list(policy.reasons),
            reason_descriptions={
                reason: description
                for reason in policy.reasons
                if (
                    description := Rulebook(policy, order, reason, order.total)
                    .terms_for(None)
                    .terms.description
                )
            },
            refund_methods={
                reason: methods
                for reason in policy.reasons
                if vouched and (methods := [way for way in _methods(order, policy, reason) if way in vouched])
            },
        )

    def sums(self) -> Iterator[tuple[int, str]]:
        prices = {price for item in self.items for price in (item.unit_price, item.paid)}
        return ((amount, self.currency) for amount in {self.total, self.shipping, *prices})


def _methods(order: Order, policy: Policy, reason: str) -> list[str]:
    """Those that the rules allow for some line, whether one of its units is claimed or all of them."""
    methods: list[str] = []
    rulebook = cache(lambda value: Rulebook(policy, order, reason, value))
    for line in order.lines:
        part = order.parts[line_part(line.line_id)]
        for value in (part.cost_of(1), part.paid):
            methods += rulebook(value).terms_for(line).terms.refund_to
    return list(dict.fromkeys(methods))


def refunds_of(state: OrderState, policy: Policy) -> list[RefundResult]:
    """The latest first. A blocked proposal never was a refund."""
    made = [refund_id for refund_id, refund in reversed(state.refunds.items()) if refund.status != "blocked"]
    return [RefundResult.of(verdict_of(state, refund_id, policy)) for refund_id in made[:MAX_REFUNDS_LISTED]]


def _told(answer: Verdict | Quote, is_blocked: bool) -> dict[str, object]:
    """A model may repeat any figure, so it gets none that the customer is not to have."""
    told = answer.model_dump() | {"reasons": _public(answer.tier, answer.reasons)}
    if is_blocked or answer.needs_an_amount or answer.refund_to == REPLACEMENT:
        told |= dict.fromkeys(("amount", "fees", "restocking_fee", "return_fee"), 0)
    if answer.needs_an_amount or "exceeds_refundable" not in answer.reasons:
        told["maximum"] = None
    return told


def _public(tier: Tier, reasons: list[str]) -> list[str]:
    """Why a refund is reviewed would teach a customer how to stay under the limits."""
    if tier != "block":
        return []
    return [reason for reason in reasons if reason not in _PRIVATE_BLOCKS] or ["needs_person"]
