"""Everything that can happen to an order. `ledger.store.event_names` lists the names that are stored."""

from datetime import datetime
from typing import Literal

from ledger.domain.common.errors import InvariantBroken
from ledger.domain.common.values import Value
from ledger.domain.external_refunds.records import ExternalRefund, ListedRefund, Ruling
from ledger.domain.order_stream.refund import Finding, LegPlan, Tier
from ledger.domain.orders.order import Item, Order
from ledger.domain.orders.provider import Dispute, ProviderRefund, RefundRequest
from ledger.domain.orders.shares import Share
from ledger.domain.requests.proposal import Request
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
    """`updated_at` is when the shop last changed the order.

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
    payment: str
    captured: int


class DisputeObserved(Event):
    dispute: Dispute


class FraudWarningObserved(Event):
    payment: str


class DiscrepancyRaised(Event):
    """An exception for finance."""

    discrepancy_id: str
    kind: str
    detail: str


class DiscrepancyResolved(Event):
    """`note` is the digest of what the person wrote."""

    discrepancy_id: str
    by: str
    note: str


# Proposals and quotes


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


class RefundProposed(RefundEvent):
    request: Request
    workflow_id: str


class RefundValidated(RefundEvent):
    amount: int
    maximum: int
    passed: tuple[str, ...]
    failed: tuple[Finding, ...]
    facts: Facts


class RefundScored(RefundEvent):
    score: Score


class TierAssigned(RefundEvent):
    tier: Tier
    policy_version: int


class RefundSized(RefundEvent):
    amount: int
    shares: tuple[Share, ...]
    legs: tuple[LegPlan, ...]


class RefundHeld(RefundSized):
    pass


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
    request: Request
    amount: int
    tier: Tier
    expires_at: datetime
    policy_version: int


# People's decisions


class CommandAccepted(RefundEvent):
    """`via` names the console that signed for the person, if one did."""

    token_id: str
    by: str
    via: str | None = None
    action: str
    note: str | None = None


class CommandRefused(RefundEvent):
    """`by` is set only when the signature is good and the token names this refund."""

    token_id: str
    by: str | None = None
    code: str
    message: str


class ExceptionGranted(RefundEvent):
    by: str
    waived: tuple[str, ...]


class RefundCut(RefundSized):
    """A reviewer approves less."""


class FirstApprovalGiven(RefundEvent):
    """The amount needs a second person."""

    by: str
    public_key: str


class RefundApproved(RefundEvent):
    """`by` is None for the auto tier."""

    by: str | None = None


class RefundRecalled(RefundEvent):
    """An approved refund that was not yet sent goes back to review."""

    finding: Finding


class ReviewReminded(RefundEvent):
    pass


class RefundRejected(RefundEvent):
    by: str


class RefundCancelled(RefundEvent):
    by: str


class RefundExpired(RefundEvent):
    waiting_for: Literal["review", "goods"]


class RefundClosed(RefundEvent):
    """A person takes a blocked or unpaid refund out of the queue."""

    by: str


class ReturnRequested(RefundEvent):
    rma: str
    expires_at: datetime


class ReturnReceived(RefundSized):
    by: str
    items: tuple[Item, ...]


class RefundRetried(RefundEvent):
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
    chance: float


class AuditJudged(RefundEvent):
    by: str
    agrees: bool


class OutcomeRecorded(RefundEvent):
    """`note` is the digest of what the shop wrote."""

    kind: Literal["complaint", "chargeback"]
    reference: str | None = None
    happened_at: datetime
    note: str | None = None
    by: str | None = None


# Paying


class PayoutRequested(LegEvent):
    """A manual leg is ready for a person to pay."""


class PayoutClaimed(LegEvent):
    instruction: RefundRequest
    global_ids: bool = False
    send_before: datetime
    unpaid_after: datetime


class PayoutUnknown(LegEvent):
    code: str


class PayoutDoubted(LegEvent):
    """The ledger was restored from a backup, so sends of this leg may be missing from its stream."""

    send_before: datetime
    unpaid_after: datetime


class PayoutHalted(LegEvent):
    """A hard check or a person stops a leg that may have been sent. It stays held, and is only read."""

    code: str


class PayoutEscalated(LegEvent):
    pass


class PayoutCalledUnpaid(LegEvent):
    """A person gives up on an unknown leg. It fails once a later reading still shows nothing."""

    by: str


class PayoutReopened(LegEvent):
    """A person takes back their word that an unknown leg was paid. It is unknown again, and still held."""

    by: str


class RefundPending(LegEvent):
    receipt: ProviderRefund


class RefundExecuted(LegEvent):
    receipt: ProviderRefund


class ReceiptUpdated(LegEvent):
    receipt: ProviderRefund


class RefundFailed(LegEvent):
    code: str
    receipt: ProviderRefund | None = None


class RefundReversed(LegEvent):
    code: str
    receipt: ProviderRefund
