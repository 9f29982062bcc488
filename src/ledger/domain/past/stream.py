"""One order's stream of decisions that were people's. It is apart from the order's own, and has no money."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from ledger.domain.common.errors import InvariantBroken
from ledger.domain.common.values import Value
from ledger.domain.external_refunds.records import ListedRefund
from ledger.domain.order_stream.events import Event, Facts
from ledger.domain.order_stream.refund import Finding, Tier
from ledger.domain.orders.order import Order
from ledger.domain.requests.request import Request

# All that shadow mode records is one batch, as each import is.
SHADOW = "shadow"

Choice = Literal["approved", "rejected"]
OutcomeKind = Literal["complaint", "chargeback", "reversal"]


class RulesAnswer(Value):
    """What the rules would have done. `blocks` and `risks` are the codes of the checks that failed."""

    amount: int
    blocks: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()

    @classmethod
    def of(cls, amount: int, failed: Sequence[Finding]) -> "RulesAnswer":
        return cls(
            amount=0 if any(finding.kind == "hard" for finding in failed) else amount,
            blocks=tuple(finding.code for finding in failed if finding.kind != "risk"),
            risks=tuple(finding.code for finding in failed if finding.kind == "risk"),
        )

    @property
    def tier(self) -> Tier:
        return "block" if self.blocks else "review" if self.risks else "auto"

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.blocks or self.risks


class PersonsAnswer(Value):
    """`paid` is None if they approved it and no sum was given."""

    choice: Choice
    paid: int | None = None

    def would_pay(self, amount: int) -> bool:
        return self.choice == "approved" and (self.paid is None or self.paid >= amount)


class DecisionRehearsed(Event):
    """The rules decided a request that was people's to decide. Nothing was held or paid.

    `batch` is an import's id, or `shadow`. `listed` and `listed_total` are the refunds that an imported
    order already had, and `elsewhere` is what an order in shadow mode had had without the ledger.
    """

    decision_id: str
    batch: str
    asked_at: datetime
    order: Order
    request: Request
    facts: Facts
    answer: RulesAnswer
    policy_version: int
    listed: tuple[ListedRefund, ...] = ()
    listed_total: int | None = None
    elsewhere: int = 0
    by: str | None = None


class DecisionReported(Event):
    """The shop said what a person decided. A later report corrects an earlier one."""

    decision_id: str
    answer: PersonsAnswer
    by: str | None = None


class DecisionInferred(Event):
    """Refunds on the order show what people have paid for this request. At 0, they no longer show any."""

    decision_id: str
    paid: int


class DecisionFollowed(Event):
    """A complaint, a chargeback or a reversal followed a person's decision. `batch` is its import, if any."""

    decision_id: str
    kind: OutcomeKind
    happened_at: datetime | None = None
    batch: str | None = None


class BatchWithdrawn(Event):
    """An admin took back an import, or all that shadow mode had recorded. It is no longer evidence."""

    batch: str
    by: str


class PastDecision(NamedTuple):
    rehearsed: DecisionRehearsed
    reported: PersonsAnswer | None = None
    inferred: int = 0

    @property
    def person(self) -> PersonsAnswer | None:
        """None while nothing is known. A report outranks what was inferred."""
        seen = PersonsAnswer(choice="approved", paid=self.inferred) if self.inferred else None
        return self.reported or seen


@dataclass(frozen=True)
class Past:
    """An outcome outlives its decision's import, so that importing that again does not lose it.

    `withdrawn` has shadow mode's decisions that are no longer evidence. People may still have paid them.
    """

    decisions: dict[str, PastDecision] = field(default_factory=dict)
    outcomes: tuple[DecisionFollowed, ...] = ()
    withdrawn: tuple[PastDecision, ...] = ()

    @property
    def in_shadow(self) -> list[PastDecision]:
        return [each for each in self.decisions.values() if each.rehearsed.batch == SHADOW]

    @property
    def ever_in_shadow(self) -> list[PastDecision]:
        return [*self.withdrawn, *self.in_shadow]

    def outcomes_of(self, decision_id: str) -> list[DecisionFollowed]:
        return [each for each in self.outcomes if each.decision_id == decision_id]


def evolve(state: Past | None, event: Event) -> Past:
    state = state or Past()
    match event:
        case DecisionRehearsed():
            decision = PastDecision(event)
        case DecisionReported():
            decision = state.decisions[event.decision_id]._replace(reported=event.answer)
        case DecisionInferred():
            decision = state.decisions[event.decision_id]._replace(inferred=event.paid)
        case DecisionFollowed():
            return replace(state, outcomes=(*state.outcomes, event))
        case BatchWithdrawn():
            return Past(
                {key: each for key, each in state.decisions.items() if each.rehearsed.batch != event.batch},
                tuple(each for each in state.outcomes if each.batch != event.batch),
                tuple(state.ever_in_shadow) if event.batch == SHADOW else state.withdrawn,
            )
        case _:
            raise InvariantBroken(f"evolve has no case for {type(event).__name__}")
    return replace(state, decisions=state.decisions | {event.decision_id: decision})
