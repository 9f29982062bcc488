"""The answers that agents and reviewers get."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from ledger.domain.order_stream.refund import Status, Tier


class Answer(BaseModel):
    # A client keeps working when a newer ledger adds a field.
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class ItemAnswer(Answer):
    line_id: str
    quantity: int


class LegVerdict(Answer):
    leg_id: str
    provider: str
    amount: int
    status: Status
    reference: str | None = None
    bank_reference: str | None = None
    failure: str | None = None


class ShadowVerdict(Answer):
    """What would have happened, had the ledger not been in shadow mode. It is not for the customer."""

    decision_id: str
    tier: Tier
    amount: int
    reasons: list[str] = []


class Verdict(Answer):
    """`refund_id` is None when the proposal never became a refund of this customer's order.

    With `needs_an_amount`, `amount` is only a ceiling, which the customer must not be told.
    """

    refund_id: str | None = None
    workflow_id: str | None = None
    order_id: str | None = None
    tier: Tier = "block"
    status: Status = "blocked"
    amount: int = 0
    currency: str | None = None
    refundable: int = 0
    maximum: int | None = None
    reason: str | None = None
    items: list[ItemAnswer] = []
    fees: int = 0
    restocking_fee: int = 0
    return_fee: int = 0
    needs_an_amount: bool = False
    reasons: list[str] = []
    message: str
    policy_version: int
    rma: str | None = None
    paid_elsewhere: bool = False
    refund_to: str | None = None
    legs: list[LegVerdict] = []
    shadow: ShadowVerdict | None = None


class IneligibleItem(Answer):
    """`quantity` is the units that were asked for, and `eligible_quantity` how many of them would pass."""

    line_id: str
    name: str | None = None
    quantity: int
    eligible_quantity: int
    reasons: list[str]
    message: str


class EligiblePart(Answer):
    items: list[ItemAnswer]
    shipping: bool
    message: str


class OtherReason(Answer):
    reason: str
    description: str | None = None


class Quote(Answer):
    """`maximum` is set when the amount asked for was too high. The last three fields explain a refusal."""

    eligible: bool = False
    amount: int = 0
    currency: str | None = None
    reason: str | None = None
    items: list[ItemAnswer] = []
    fees: int = 0
    restocking_fee: int = 0
    return_fee: int = 0
    needs_an_amount: bool = False
    maximum: int | None = None
    refund_to: str | None = None
    quote_id: str | None = None
    expires_at: datetime | None = None
    tier: Tier = "block"
    reasons: list[str] = []
    message: str
    ineligible_items: list[IneligibleItem] = []
    eligible_part: EligiblePart | None = None
    other_reasons: list[OtherReason] = []
