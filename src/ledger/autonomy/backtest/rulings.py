"""What the rules made of one proposal, and what people made of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ledger.domain.decisions.proposals import Decision
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.customer_messages import reasons
from ledger.domain.order_stream.refund import Tier
from ledger.domain.order_stream.verdict import Verdict

# A repeat is answered with a refund that exists, and moves no money of its own.
Route = Literal[Tier, "repeat"]
Overruling = Literal["pays_rejected", "pays_cut", "pays_wrong_in_audit", "blocks_approved"]


@dataclass(frozen=True, slots=True)
class Ruling:
    tier: Route
    amount: int = 0
    reasons: tuple[str, ...] = ()
    escalated: bool = False
    rules: tuple[str, ...] = ()

    @classmethod
    def of(cls, decision: Decision) -> "Ruling":
        if isinstance(decision.answer, Verdict):
            return cls("block", reasons=tuple(decision.answer.reasons))
        return cls.recorded_in(decision.order_events)

    @classmethod
    def recorded_in(cls, events: Sequence[e.Event]) -> "Ruling":
        """`events` are one refund's, from its proposal on."""
        validated = next((event for event in events if isinstance(event, e.RefundValidated)), None)
        if validated is None:
            return cls("repeat")
        return cls(
            next(event.tier for event in events if isinstance(event, e.TierAssigned)),
            validated.amount,
            tuple(finding.code for finding in reasons(validated.failed)),
            any(isinstance(event, e.RefundEscalated) and event.at == validated.at for event in events),
            validated.terms.rules if validated.terms else (),
        )

    def decides_as(self, other: "Ruling") -> bool:
        return self.tier == other.tier and (self.tier == "block" or self.amount == other.amount)


@dataclass(frozen=True, slots=True)
class Opinion:
    """People's last word on a refund. By default, nobody saw it."""

    approved: bool = False
    rejected: bool = False
    cut_to: int | None = None
    wrong_in_audit: bool = False

    @classmethod
    def recorded_in(cls, events: Sequence[e.Event]) -> "Opinion":
        approved = rejected = wrong_in_audit = False
        cut_to = None
        for event in events:
            match event:
                case e.RefundApproved(by=str()):
                    approved, rejected = True, False
                case e.CommandAccepted(action="reject"):  # This also covers a block that a person upheld.
                    approved, rejected = False, True
                case e.RefundCut():
                    cut_to = event.amount
                case e.AuditJudged():
                    wrong_in_audit = not event.agrees
        return cls(approved, rejected, cut_to, wrong_in_audit)

    def overruled_by(self, ruling: Ruling) -> Overruling | None:
        if ruling.tier == "block" and self.approved:
            return "blocks_approved"
        if ruling.tier != "auto":
            return None
        if self.rejected:
            return "pays_rejected"
        if self.cut_to is not None and ruling.amount > self.cut_to:
            return "pays_cut"
        return "pays_wrong_in_audit" if self.wrong_in_audit else None


@dataclass(frozen=True, slots=True)
class Trial:
    """One proposal, decided twice. It has no currency if its order is unknown."""

    at: datetime
    order_id: str
    request_id: str
    refund_id: str | None
    currency: str | None
    old: Ruling
    new: Ruling
    opinion: Opinion = Opinion()
