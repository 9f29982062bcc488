"""Everything that can happen to an order. `ledger.store.event_names` lists the names that are stored."""

from datetime import datetime
from typing import Literal

from ledger.domain.common.errors import InvariantBroken
from ledger.domain.common.values import Value
from ledger.domain.external_refunds.records import ExternalRefund, ListedRefund, Ruling
from ledger.domain.order_stream.refund import AppliedTerms, CategoryCharge, Finding, LegPlan, Tier
from ledger.domain.orders.order import Item, Order
from ledger.domain.orders.provider import Dispute, ProviderRefund, RefundRequest
from ledger.domain.orders.shares import Share
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Score


class Event(Value):
    at: datetime


class RefundEvent(Event):
    refund_id: str


class LegEvent(RefundEvent):
    leg_id: str


def unknown_event(stream: str, event: Event) -> InvariantBroken:
    """What each `evolve` raises last. Skipping the event would give a state that is wrong in silence."""
    return InvariantBroken(f"`evolve` has no case for {type(event).__name__} in {stream}")


# The order, and facts from outside


class OrderRecorded(Event):
    """The shop sent an order, or a new version of it.

    `updated_at` is when the shop last changed the order.

    Most versions have an `empty_list` of refunds or a `zero_total`, and that needs no event of its own.
    """

    order: Order
    contact: str | None = None
    updated_at: datetime | None = None
    empty_list: bool = False
    zero_total: bool = False


class OrderConfirmed(Event):
    """A later version of the order says nothing new. Versions from before it are now out of date."""

    updated_at: datetime
    empty_list: bool = False
    zero_total: bool = False


class DispatchNoticed(Event):
    """A version of the order that is out of date shows that goods had been sent."""


class ShopRefundsListed(Event):
    """The shop's list of refunds in its version `as_of`. Only what `changed` is repeated."""

    as_of: datetime
    changed: tuple[ListedRefund, ...]


class ShopTotalListed(Event):
    """The shop's sum of the order's refunds in its version `as_of`."""

    as_of: datetime
    total: int


class ExternalRefundObserved(Event):
    """A provider lists a refund that no leg accounts for, or says more about one."""

    refund: ExternalRefund


class PaymentRead(Event):
    """Opens the events that one reading of the provider gave rise to."""

    payment: str
    via: str | None = None


class CaptureObserved(Event):
    """The provider says how much of a payment was captured."""

    payment: str
    captured: int


class DisputeObserved(Event):
    """The provider reports a dispute on a payment, or a change in one."""

    dispute: Dispute


class FraudWarningObserved(Event):
    """The provider warns that a payment may be fraudulent."""

    payment: str


class DiscrepancySubject(Value):
    """The refund at a provider that an exception is about. `at` is when it was made."""

    provider: str
    reference: str
    payment: str | None
    amount: int
    currency: str
    at: datetime


class DiscrepancyRaised(Event):
    """An exception for finance. One that a reconciliation raised has a `subject`."""

    discrepancy_id: str
    kind: str
    detail: str
    subject: DiscrepancySubject | None = None


class DiscrepancyResolved(Event):
    """A person resolved an exception for finance.

    `note` is the digest of what the person wrote.
    """

    discrepancy_id: str
    by: str
    note: str


# Proposals and quotes


class Linked(Value):
    """The other customers who share a mark with this one. Their `auto_refunds` are among the recent ones."""

    customers: int
    auto_refunds: int
    strikes: int
    flagged: int


class Facts(Value):
    """What a decision knew, beyond the order and the request."""

    days_since_purchase: int
    days_in_window: int
    refunded_before: int
    recent_auto_refunds: int
    auto_today: int
    strikes: int
    customer_flagged: bool
    paused: bool
    order_unconfirmed: bool = False
    categories: tuple[CategoryCharge, ...] = ()
    linked: Linked | None = None
    evidence_used_on: tuple[str, ...] = ()


class RefundProposed(RefundEvent):
    """An agent or a reviewer asked for a refund."""

    request: Request
    workflow_id: str


class RefundValidated(RefundEvent):
    """The refund was priced and checked. This lists the checks that passed and those that failed."""

    amount: int
    maximum: int
    passed: tuple[str, ...]
    failed: tuple[Finding, ...]
    facts: Facts
    terms: AppliedTerms | None = None


class RefundScored(RefundEvent):
    """The classifier estimated the chance that a person would refuse or cut the refund."""

    score: Score


class TierAssigned(RefundEvent):
    """The policy decided that the refund is automatic, needs review or is blocked."""

    tier: Tier
    policy_version: int


class RefundSized(RefundEvent):
    amount: int
    shares: tuple[Share, ...]
    legs: tuple[LegPlan, ...]


class RefundHeld(RefundSized):
    """The refund's amount is reserved on the order, so that no other refund can use it."""


class RefundEscalated(RefundEvent):
    """A block stands, and a person should see it."""


class ProposalRepeated(RefundEvent):
    """A new request id for a refund that exists. From now on it answers with that refund."""

    request_id: str


class ProposalRefused(Event):
    """A request that never became a refund: a reused id, a bad confirmation or a declined quote."""

    request: Request
    codes: tuple[str, ...]


class QuoteIssued(Event):
    """The customer was told what a refund would come to. No money is reserved."""

    request: Request
    amount: int
    tier: Tier
    expires_at: datetime
    policy_version: int


# People's decisions


class CommandAccepted(RefundEvent):
    """A person's signed command was accepted. The events after it say what it did.

    `via` names the console that signed for the person, if one did.
    """

    token_id: str
    by: str
    via: str | None = None
    action: str
    note: str | None = None


class CommandRefused(RefundEvent):
    """A person's signed command was refused.

    `by` is set only when the signature is good and the token names this refund.
    """

    token_id: str
    by: str | None = None
    code: str
    message: str


class ExceptionGranted(RefundEvent):
    """A person waived the policy checks that had blocked the refund."""

    by: str
    waived: tuple[str, ...]


class RefundCut(RefundSized):
    """A reviewer approves less."""


class FirstApprovalGiven(RefundEvent):
    """The amount needs a second person."""

    by: str
    public_key: str


class RefundApproved(RefundEvent):
    """The refund was approved, by a person or automatically.

    `by` is None for the auto tier.
    """

    by: str | None = None


class RefundRecalled(RefundEvent):
    """An approved refund that was not yet sent goes back to review."""

    finding: Finding


class ReviewReminded(RefundEvent):
    """The refund has waited long enough for review that a reminder is due."""


class PaymentDueSoon(RefundEvent):
    """The refund is still unpaid, and the date by which the policy says to pay it is near."""

    pay_by: datetime


class RefundRejected(RefundEvent):
    """A reviewer refused the refund, and its money is no longer reserved."""

    by: str


class RefundCancelled(RefundEvent):
    """A person withdrew the refund, and its money is no longer reserved."""

    by: str


class RefundExpired(RefundEvent):
    """The review or the goods did not come in time, and the money is no longer reserved."""

    waiting_for: Literal["review", "goods"]


class RefundClosed(RefundEvent):
    """A person takes a blocked or unpaid refund out of the queue."""

    by: str


class ReturnRequested(RefundEvent):
    """The customer must send the goods back before the refund is paid."""

    rma: str
    expires_at: datetime


class ReturnReceived(RefundSized):
    """A person confirmed which goods came back. The refund's amount is what they are worth."""

    by: str
    items: tuple[Item, ...]


class RefundRetried(RefundEvent):
    """A person asked for the unpaid part of the refund to be paid again, as new legs."""

    by: str
    legs: tuple[LegPlan, ...]


class DoubtAnswered(RefundEvent):
    """A person says what a record of another refund is, with this refund in front of them."""

    by: str
    ruling: Ruling


class RefundPaidElsewhere(RefundEvent):
    """What the ledger did not pay of this refund, these records did. Nothing is owed."""

    records: tuple[str, ...]


class RefundOwedAgain(RefundEvent):
    """The records that had paid this refund no longer do."""


# What is learnt afterwards


class AuditDrawn(RefundEvent):
    """An automatic refund was picked at random for a person to check."""

    chance: float


class AuditJudged(RefundEvent):
    """A person said whether they agree with an automatic refund."""

    by: str
    agrees: bool


class SecondLookDrawn(RefundEvent):
    """A refund that a person has judged was picked at random for another to judge, blind."""


class SecondLookJudged(RefundEvent):
    """A second person said whether they would pay the refund in full. It moves no money."""

    by: str
    agrees: bool


class OutcomeRecorded(RefundEvent):
    """A complaint or a chargeback followed the refund.

    `note` is the digest of what the shop wrote.
    """

    kind: Literal["complaint", "chargeback"]
    reference: str | None = None
    happened_at: datetime
    note: str | None = None
    by: str | None = None


# Paying


class PayoutRequested(LegEvent):
    """A manual leg is ready for a person to pay."""


class PayoutClaimed(LegEvent):
    """A worker is about to send this request to the provider."""

    instruction: RefundRequest
    global_ids: bool = False
    send_before: datetime
    unpaid_after: datetime


class PayoutUnknown(LegEvent):
    """A send got no clear answer. It may have been paid, so the money stays reserved."""

    code: str


class PayoutDoubted(LegEvent):
    """The ledger was restored from a backup, so sends of this leg may be missing from its stream."""

    send_before: datetime
    unpaid_after: datetime


class PayoutHalted(LegEvent):
    """A hard check or a person stops a leg that may have been sent. It stays held, and is only read."""

    code: str


class PayoutEscalated(LegEvent):
    """A leg has gone unsettled for so long that a person should look at it."""


class PayoutCalledUnpaid(LegEvent):
    """A person gives up on an unknown leg. It fails once a later reading still shows nothing."""

    by: str


class PayoutReopened(LegEvent):
    """A person takes back their word that an unknown leg was paid. It is unknown again, and still held."""

    by: str


class RefundPending(LegEvent):
    """The provider accepted a leg, and has not yet paid it."""

    receipt: ProviderRefund


class RefundExecuted(LegEvent):
    """A leg was paid."""

    receipt: ProviderRefund


class ReceiptUpdated(LegEvent):
    """The provider said more about a leg, such as its bank reference."""

    receipt: ProviderRefund


class RefundFailed(LegEvent):
    """A leg was not paid."""

    code: str
    receipt: ProviderRefund | None = None


class RefundReversed(LegEvent):
    """A leg had been paid, and the money came back."""

    code: str
    receipt: ProviderRefund
