"""Where a refund stands, for whoever drives it."""

from dataclasses import dataclass

from ledger.domain.order_stream.customer_messages import verdict_of
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.streams.administration import Context


@dataclass(frozen=True)
class RefundView:
    state: OrderState
    refund_id: str
    context: Context

    @property
    def refund(self) -> Refund:
        return self.state.refunds[self.refund_id]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.state, self.refund_id, self.context.policy)
