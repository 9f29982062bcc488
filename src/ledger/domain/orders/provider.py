"""What passes between the ledger and a payment provider, in the ledger's own units and words."""

from datetime import datetime, timedelta
from typing import Literal

from ledger.domain.common.values import Value

MANUAL = "manual"
# As a `refund_to`, it sends the goods again and moves no money.
REPLACEMENT = "replacement"

ProviderRefundStatus = Literal["pending", "requires_action", "succeeded", "failed", "canceled"]
# A `prevented` dispute is over, and its provider does not say whether the customer got the money.
DisputeStatus = Literal["inquiry", "open", "won", "lost", "prevented"]


class Traits(Value):
    """What a provider states about itself. The defaults claim as little as the payout protocol allows."""

    # No other system could give one of its refunds' references by chance.
    global_ids: bool = False
    # A refund that it does not list was not paid through it.
    lists_every_refund: bool = False
    # A refund that has failed never succeeds later.
    failure_is_final: bool = False
    # It refunds only payments that it took, so it cannot stand in for another method.
    own_payments_only: bool = False
    # For this long, a request that repeats an idempotency key is not paid again.
    key_lifetime: timedelta = timedelta(hours=24)
    # Without idempotency keys, a leg is sent once at most, and any unclear answer goes to a person.
    has_keys: bool = True
    # It must be asked how to send a leg, and the first claim fixes what it says.
    prepares: bool = False
    # Its list of changes goes back this far. With None, it goes back to the beginning.
    change_history: timedelta | None = None
    # A refund may be this old before its statement lists it.
    statement_lag: timedelta = timedelta(0)


# Those of a provider that states none, such as a method of the shop's own.
NO_TRAITS = Traits()


class NamedItem(Value):
    """Some units of a line, with the names by which the shop knows it.

    Of the units, `unsent` never left the shop and `returned` have come back. The customer keeps the rest.
    If it is `partial`, some money is refunded and the units are not.
    """

    line_id: str
    quantity: int
    sku: str | None = None
    source_id: str | None = None
    name: str | None = None
    unsent: int = 0
    returned: int = 0
    partial: bool = False


class Split(Value):
    """What a sum is made of. `net` and `shipping` are without tax, and `shipping_tax` is part of `tax`."""

    net: int
    tax: int
    shipping: int
    overpaid: int = 0
    shipping_tax: int = 0


class RefundRequest(Value):
    """A leg's first claim fixes this. Every send of that leg repeats it exactly.

    `items` are the whole refund's, and one leg `settles_items`, so that they are restocked or sent once.
    `split` is this leg's own. `prepared` is what a provider that `prepares` said. Claims of earlier
    releases have no `reason`, and nothing that follows it.
    """

    key: str
    payment: str
    account: str | None = None
    amount: int
    currency: str
    ledger_id: str
    order_id: str
    refund_id: str
    leg_id: str
    customer_id: str | None = None
    method: str | None = None
    reason: str | None = None
    items: tuple[NamedItem, ...] = ()
    settles_items: bool = False
    split: Split | None = None
    stops_shipping: bool = False
    prepared: str | None = None


class CannotStopShipping(Value):
    """Unsent goods may leave all the same, so a person must decide whether the money goes."""

    detail: str


class Preparation(Value):
    """What a provider said of a `draft` instruction: how to send it, or why it should not be sent."""

    draft: RefundRequest
    answer: str | CannotStopShipping


class ProviderRefund(Value):
    """One refund as the provider reports it, or as a person does if it is `by_hand`."""

    reference: str
    amount: int
    status: ProviderRefundStatus
    by_hand: bool = False
    created_at: datetime | None = None
    ledger_id: str | None = None
    order_id: str | None = None
    leg_id: str | None = None
    status_reason: str | None = None
    bank_reference: str | None = None
    balance_transaction: str | None = None
    failure_balance_transaction: str | None = None

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "canceled")


class Refusal(Value):
    """The provider said no. It is `final` when the answer covers every send under the key."""

    code: str
    final: bool = False


class NoAnswer(Value):
    """Anything that leaves the outcome unknown: a timeout, a 409, a 429, a 5xx, an unfamiliar error."""

    code: str


Answer = ProviderRefund | Refusal | NoAnswer


class Dispute(Value):
    dispute_id: str
    payment: str
    amount: int
    status: DisputeStatus


class PaymentSnapshot(Value):
    """Everything that the provider says about one payment. `currency` is None if it has no such payment.

    `captured` is None if it cannot tell. With `via`, it is that method's account of what it paid out
    against a payment that it did not take.
    """

    payment: str
    currency: str | None
    via: str | None = None
    traits: Traits = Traits()
    captured: int | None = 0
    refunds: tuple[ProviderRefund, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    fraud_warning: bool = False
