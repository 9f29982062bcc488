"""Where a refund stands, for whoever drives it."""

from dataclasses import dataclass

from ledger.domain.administration import Context
from ledger.domain.answers import verdict_of
from ledger.domain.refund import Refund
from ledger.domain.state import OrderState
from ledger.domain.verdict import Verdict


@dataclass(frozen=True)
class Standing:
    state: OrderState
    refund_id: str
    context: Context

    @property
    def refund(self) -> Refund:
        return self.state.refunds[self.refund_id]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.state, self.refund_id)
