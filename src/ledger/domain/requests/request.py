"""What the stream keeps of a proposal. Events hold these models, so their limits are in `proposal`."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from ledger.domain.common.values import Value
from ledger.domain.orders.order import Item

AgentDecision = Literal["approve", "deny", "escalate"]


class Assessment(Value):
    decision: AgentDecision
    reason_code: str | None = None
    days_since_purchase: int | None = None
    confidence: Decimal | None = None


class ModelFindings(Value):
    """What the screening model found in a request's words. `version` is None if it gave no answer."""

    version: str | None = None
    signals: tuple[str, ...] = ()


class Request(Value):
    """What the stream keeps of a proposal. The words and links are stored apart, under `details`."""

    request_id: str
    reason: str
    items: tuple[Item, ...] = ()
    shipping: bool = False
    amount: int | None = None
    additional: bool = False
    evidence: tuple[str, ...] = ()
    signals: tuple[str, ...] = ()
    assessment: Assessment | None = None
    conversation_id: str | None = None
    details: str | None = None
    started_by: str | None = None  # a reviewer, where it was not the agent
    refund_to: str | None = None
    refund_to_vouched: bool = False
    screening_model: ModelFindings | None = None

    @property
    def case_id(self) -> str | None:
        """Staff start a refund from a case, and its request is named after that."""
        name = self.request_id.rpartition("-")[0]
        return name if self.started_by and name.startswith("case_") else None

    def with_signals(self, more: Iterable[str]) -> "Request":
        return self.model_copy(update={"signals": tuple(sorted({*self.signals, *more}))})

    def with_findings(self, findings: ModelFindings | None) -> "Request":
        """The checks read only `signals`, so a replay or a backtest needs no model."""
        if findings is None:
            return self
        return self.with_signals(findings.signals).model_copy(update={"screening_model": findings})

    def is_about_the_same(self, other: "Request") -> bool:
        return (self.reason, set(self.items), self.shipping) == (
            other.reason,
            set(other.items),
            other.shipping,
        )
