"""An order's state, and the balances that follow from it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ledger.domain.events import (
    DiscrepancyRaised,
    OutsideRefund,
    OutsideRefundWithdrawn,
    ProposalRefused,
    QuoteIssued,
    RefundEchoed,
)
from ledger.domain.order import SURPLUS, Order, Part, Payment
from ledger.domain.provider import Dispute
from ledger.domain.refund import LegPlan, Refund
from ledger.domain.values import Value


class Left(NamedTuple):
    """What one part of the order has left. `partial` was paid on units that have not come back."""

    units: int
    money: int
    tax: int
    partial: int = 0


class PaymentBalance(NamedTuple):
    captured: int
    held: int
    refunded: int
    lost: int

    @property
    def committed(self) -> int:
        return self.held + self.refunded + self.lost

    @property
    def left(self) -> int:
        return self.captured - self.committed


class Balance(Value):
    captured: int
    held: int
    refunded: int
    lost: int
    refundable: int
    currency: str


@dataclass(frozen=True)
class OrderState:
    order: Order
    contact: str | None = None
    updated_at: datetime | None = None
    refunds: dict[str, Refund] = field(default_factory=dict)
    requests: dict[str, str] = field(default_factory=dict)  # request id to refund id
    refused: tuple[ProposalRefused, ...] = ()
    quotes: dict[str, QuoteIssued] = field(default_factory=dict)
    outside: dict[str, OutsideRefund] = field(default_factory=dict)
    priced: tuple[str, ...] = ()  # refunds and outside refunds, in the order in which they were priced
    withdrawn: frozenset[str] = frozenset()  # references of outside refunds that no longer count
    came_back: tuple[tuple[OutsideRefund, OutsideRefundWithdrawn], ...] = ()  # those that failed
    echoes: dict[str, RefundEchoed] = field(default_factory=dict)
    reported_total: int = 0
    captures: dict[str, int] = field(default_factory=dict)  # the provider's figures
    disputes: dict[str, Dispute] = field(default_factory=dict)
    fraud_warnings: frozenset[str] = frozenset()
    discrepancies: dict[str, DiscrepancyRaised] = field(default_factory=dict)
    resolved: frozenset[str] = frozenset()

    @cached_property
    def payments(self) -> dict[str, PaymentBalance]:
        return {
            payment.reference: self._payment_balance(payment.reference, payment.captured)
            for payment in self.order.payments
        }

    @cached_property
    def balance(self) -> Balance:
        payments = self.payments.values()
        return Balance(
            captured=sum(payment.captured for payment in payments),
            held=sum(payment.held for payment in payments),
            refunded=sum(payment.refunded for payment in payments),
            lost=sum(payment.lost for payment in payments),
            # An overdrawn payment counts against the others: the order as a whole is the limit too.
            refundable=max(0, sum(payment.left for payment in payments)),
            currency=self.order.currency,
        )

    @cached_property
    def parts(self) -> dict[str, Part]:
        return self.order.parts | {SURPLUS: Part(0, max(0, self.balance.captured - self.order.total), 0)}

    @cached_property
    def left(self) -> dict[str, Left]:
        left = {name: Left(*part) for name, part in self.parts.items()}
        taken = {key: refund.shares for key, refund in self.outside.items()}
        taken |= {key: refund.taken for key, refund in self.refunds.items()}
        # The order matters: a share can absorb only the partial refunds that came before it.
        for key in self.priced:
            for share in taken.get(key, ()):
                # An outside refund can name a line that the shop is in the middle of replacing.
                before = left.get(share.part, Left(0, 0, 0))
                partial = before.partial + (share.amount if share.partial else -share.absorbed)
                left[share.part] = Left(
                    max(0, before.units - share.units),
                    before.money - share.amount,
                    before.tax - share.tax,
                    max(0, partial),
                )
        return left

    @property
    def is_frozen(self) -> bool:
        return any(refund.legs for refund in self.refunds.values())

    @property
    def is_disputed(self) -> bool:
        return any(dispute.status in ("open", "lost") for dispute in self.disputes.values())

    @property
    def request_count(self) -> int:
        return len(self.requests) + len(self.refused) + len(self.quotes)

    def payment(self, reference: str) -> Payment:
        return next(payment for payment in self.order.payments if payment.reference == reference)

    def method_of(self, plan: LegPlan) -> str:
        """How the customer gets the leg's money, whoever does the paying."""
        return plan.to or self.payment(plan.payment).provider

    def refund_before(self, moment: datetime) -> Refund | None:
        """The refund that news of this time follows: the latest that was approved, or else the latest."""
        earlier = [refund for refund in self.refunds.values() if refund.proposed_at <= moment]
        approved = [refund for refund in earlier if refund.stage in ("approved", "awaiting_return")]
        return (approved or earlier)[-1] if earlier else None

    def without(self, refund_id: str) -> "OrderState":
        """The order as if this refund, or outside refund, had not been made."""
        return replace(
            self,
            refunds={key: refund for key, refund in self.refunds.items() if key != refund_id},
            outside={key: refund for key, refund in self.outside.items() if key != refund_id},
        )

    def _payment_balance(self, reference: str, stated: int) -> PaymentBalance:
        legs = [
            leg for refund in self.refunds.values() for leg in refund.legs if leg.plan.payment == reference
        ]
        outside = [dict(refund.by_payment).get(reference, 0) for refund in self.outside.values()]
        disputes = [dispute for dispute in self.disputes.values() if dispute.payment == reference]
        return PaymentBalance(
            # The provider can only lower the shop's figure: one payment may cover several orders.
            captured=min(stated, self.captures.get(reference, stated)),
            held=sum(leg.plan.amount for leg in legs if leg.is_open),
            refunded=sum(leg.plan.amount for leg in legs if leg.status == "succeeded") + sum(outside),
            lost=sum(dispute.amount for dispute in disputes if dispute.status == "lost"),
        )
