"""One refund: which parts of the order it draws on, and the legs that pay it."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal

from ledger.domain.common.values import Value
from ledger.domain.external_refunds.records import ExternalRecords, Ruling
from ledger.domain.orders.order import Item, Order
from ledger.domain.orders.provider import MANUAL, REPLACEMENT, ProviderRefund, RefundRequest
from ledger.domain.orders.shares import Share
from ledger.domain.orders.units import Units
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Profile, Score

Tier = Literal["auto", "review", "block"]
Stage = Literal[
    "blocked", "awaiting_review", "awaiting_return", "approved", "rejected", "expired", "cancelled"
]
LegStatus = Literal[
    "held",
    "executing",
    "unknown",
    "pending",
    "awaiting_payout",
    "succeeded",
    "failed",
    "reversed",
    "released",
]
Status = Literal[
    Stage,
    "executing",
    "unknown",
    "pending",
    "awaiting_payout",
    "succeeded",
    "partially_paid",
    "failed",
    "reversed",
]
Queue = Literal["review", "blocked", "goods", "payout", "stuck", "owed"]

OPEN_STATUSES = frozenset(
    {"awaiting_review", "awaiting_return", "approved", "executing", "unknown", "pending", "awaiting_payout"}
)
# A refund reports the first of these that any of its legs has.
_OPEN_LEGS: dict[LegStatus, Status] = {
    "unknown": "unknown",
    "executing": "executing",
    "held": "approved",
    "pending": "pending",
    "awaiting_payout": "awaiting_payout",
}


class CategoryCharge(Value):
    """What the refund takes from a category's daily `cap` if it is automatic, on top of what is `spent`."""

    product: str
    amount: int
    spent: int
    cap: int | None = None


class Finding(Value):
    """A failed check. `detail` is for staff: it may name limits and flags."""

    code: str
    kind: Literal["hard", "policy", "risk"]
    detail: str


class AppliedTerms(Value):
    """What a decision took from the policy's `rules`, and what later steps must keep to.

    `units` say which parcels it is about, if the order has shipments. With `needs_an_amount`, its own is
    only a ceiling, and the reviewer names the sum. `to_return_if_sent` had not left when it was asked for.
    """

    rules: tuple[str, ...] = ()
    units: tuple[Units, ...] = ()
    to_return: tuple[Item, ...] = ()
    to_return_if_sent: tuple[Item, ...] = ()
    shipping_needs_every_item: bool = False
    needs_an_amount: bool = False
    pay_by: datetime | None = None


class LegPlan(Value):
    """The stretch of a refund, from `start` for `amount`, that goes back to one payment.

    A retry is a new leg over the same stretch. Other refunds may have taken tax since the first, so
    it has `taxes` of its own, one for each share. A leg with `to` draws on its payment like any other,
    and reaches the customer by that method, such as store credit. `method_lists_every_refund` keeps
    that trait for the books, which follow from the events alone. Earlier releases did not record it.
    """

    leg_id: str
    provider: str
    payment: str
    start: int
    amount: int
    taxes: tuple[int, ...] | None = None
    to: str | None = None
    method_lists_every_refund: bool | None = None


@dataclass(frozen=True)
class Leg:
    """One payment's part of a refund. While open it is a hold: money that no other refund can use."""

    plan: LegPlan
    status: LegStatus = "held"
    claims: int = 0
    begun_at: datetime | None = None  # the earliest that it can have been paid
    instruction: RefundRequest | None = None
    global_ids: bool = False  # its provider's trait
    send_before: datetime | None = None
    unpaid_after: datetime | None = None
    halted: bool = False
    escalated: bool = False
    called_unpaid_at: datetime | None = None
    requested: bool = False
    receipt: ProviderRefund | None = None
    failure: str | None = None
    changed_at: datetime | None = None  # when it became pending, paid, failed or reversed

    @property
    def is_open(self) -> bool:
        return self.status in _OPEN_LEGS

    @property
    def holds_money(self) -> bool:
        return self.is_open or self.status == "succeeded"

    @property
    def is_manual(self) -> bool:
        return self.plan.provider == MANUAL

    @property
    def may_have_been_sent(self) -> bool:
        return self.claims > 0 or self.receipt is not None


@dataclass(frozen=True)
class Outcome:
    """What came of a signed command. `refusal` is None if it was accepted."""

    refusal: str | None = None
    message: str = ""
    signed: bool = True


@dataclass(frozen=True)
class Refund:
    """A request and what became of it. Its hold reserves money and units until it is paid or released."""

    refund_id: str
    workflow_id: str
    request: Request
    proposed_at: datetime
    stage_since: datetime
    stage: Stage = "blocked"
    tier: Tier = "block"
    policy_version: int = 0
    findings: tuple[Finding, ...] = ()
    amount: int = 0
    maximum: int = 0
    auto_amount: int = 0  # what it cost the day's budget, whatever became of it
    category_charges: tuple[CategoryCharge, ...] = ()  # and what it cost its categories' caps
    shares: tuple[Share, ...] = ()
    legs: tuple[Leg, ...] = ()
    first_approver: str | None = None
    first_approver_key: str | None = None
    approvers: frozenset[str] = frozenset()
    was_cut: bool = False
    reminded_at: datetime | None = None
    rma: str | None = None
    rma_expires_at: datetime | None = None
    received: tuple[Item, ...] | None = None
    escalated: bool = False
    closed: bool = False
    paid_elsewhere: bool = False
    approved_knowing: ExternalRecords = field(default_factory=ExternalRecords)
    approved_order: Order | None = None
    terms: AppliedTerms | None = None  # Releases before rules recorded none.
    is_due_soon: bool = False
    rulings: dict[str, Ruling] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    profile: Profile | None = None
    score: Score | None = None
    reviewer_agrees: bool | None = None
    reviewer: str | None = None  # the first to approve, lower or reject it
    audit_chance: float = 0.0
    audit_agrees: bool | None = None
    auditor: str | None = None
    judges: tuple[str, ...] = ()  # everyone who approved, rejected or audited it, the latest last
    second_look: bool = False
    second_agrees: bool | None = None
    second_judge: str | None = None
    mishaps: frozenset[tuple[str, str]] = frozenset()  # each a kind and a reference
    chargeback_days: int | None = None

    def leg(self, leg_id: str) -> Leg:
        return next(leg for leg in self.legs if leg.plan.leg_id == leg_id)

    @cached_property
    def current_legs(self) -> tuple[Leg, ...]:
        """For each stretch, the leg that speaks for it: an open one, else a paid one, else the latest."""
        ranked = sorted(self.legs, key=lambda leg: (leg.plan.start, leg.is_open, leg.holds_money))
        return tuple({leg.plan.start: leg for leg in ranked}.values())

    @cached_property
    def status(self) -> Status:
        if self.stage != "approved":
            return self.stage
        statuses = {leg.status for leg in self.current_legs}
        for leg_status, status in _OPEN_LEGS.items():
            if leg_status in statuses:
                return status
        if "succeeded" in statuses:
            return "succeeded" if len(statuses) == 1 else "partially_paid"
        return "reversed" if "reversed" in statuses else "failed"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def is_replacement(self) -> bool:
        return self.request.refund_to == REPLACEMENT

    @property
    def fees(self) -> int:
        return sum(share.fees for share in self.shares)

    @property
    def needs_an_amount(self) -> bool:
        """Once a person has named a sum, the next may approve it as it stands."""
        is_named = self.was_cut or self.first_approver or self.approved_order
        return bool(self.terms and self.terms.needs_an_amount and not is_named)

    @property
    def holds_money(self) -> bool:
        return any(leg.holds_money for leg in self.legs)

    @property
    def unpaid_legs(self) -> tuple[Leg, ...]:
        """Legs that were approved and did not reach the customer."""
        return tuple(leg for leg in self.current_legs if self.stage == "approved" and not leg.holds_money)

    @property
    def unpaid(self) -> int:
        """What the ledger has not paid, and will not unless a person acts."""
        if self.stage in ("cancelled", "rejected", "expired"):
            return self.amount
        return sum(leg.plan.amount for leg in self.unpaid_legs)

    @property
    def owed_legs(self) -> tuple[Leg, ...]:
        return () if self.closed or self.paid_elsewhere else self.unpaid_legs

    @property
    def queue(self) -> Queue | None:
        """Where this refund waits for a person, if it does."""
        if self.stage == "blocked":
            return "blocked" if self.escalated and not self.closed else None
        if self.stage == "awaiting_review":
            return "review"
        if self.stage == "awaiting_return":
            return "goods"
        if any(leg.escalated and leg.is_open for leg in self.legs):
            return "stuck"
        if any(leg.status == "awaiting_payout" for leg in self.legs):
            return "payout"
        return "owed" if self.owed_legs else None

    @cached_property
    def taken(self) -> tuple[Share, ...]:
        """What the refund holds or has paid. A failed leg gives back its money; the last one, the units."""
        live = [self.shares_of(leg.plan) for leg in self.legs if leg.holds_money]
        if not live:
            return ()
        if len(self.legs) == 1:
            return self.shares
        return tuple(
            share.model_copy(update={"amount": sum(s.amount for s in cuts), "tax": sum(s.tax for s in cuts)})
            for share, *cuts in zip(self.shares, *live, strict=True)
        )

    def shares_of(self, plan: LegPlan) -> tuple[Share, ...]:
        """Lay the shares end to end and cut out the leg's stretch, so that legs always sum to the whole."""
        if plan.amount == self.amount and plan.taxes is None:
            return self.shares
        cuts, position = [], 0
        for index, share in enumerate(self.shares):
            low = min(max(plan.start - position, 0), share.amount)
            high = min(max(plan.start + plan.amount - position, 0), share.amount)
            tax = share.tax * high // share.amount - share.tax * low // share.amount if high > low else 0
            tax = plan.taxes[index] if plan.taxes else tax
            cuts.append(Share(part=share.part, amount=high - low, tax=tax, overpaid=share.overpaid))
            position += share.amount
        return tuple(cuts)
