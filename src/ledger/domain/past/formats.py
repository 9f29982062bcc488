"""What a shop may say of its people's decisions."""

from datetime import datetime
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from ledger.domain.common.errors import BadInput
from ledger.domain.common.values import Amount, AnyCase, Id, Label, Moment, Value
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.past.stream import Choice, OutcomeKind, PersonsAnswer
from ledger.domain.requests.proposal import Proposal
from ledger.domain.review.audits import MAX_OUTCOMES_PER_REFUND


class PastOutcome(Value):
    """As `outcomes record` takes it. Only the kind and the time are kept."""

    kind: Annotated[OutcomeKind, AnyCase] = "complaint"
    at: Moment | None = None
    order_id: Id | None = None
    refund_id: Id | None = None
    reference: Id | None = None
    note: Label | None = None


class Said(Value):
    decision: Annotated[Choice, AnyCase]
    amount: Amount | None = None

    def answer(self) -> PersonsAnswer:
        if self.decision == "approved":
            return PersonsAnswer(choice="approved", paid=self.amount)
        if self.amount:
            raise BadInput("amount: a rejected request was paid nothing. If this was paid, it is approved.")
        return PersonsAnswer(choice="rejected")


class ShadowReport(Said):
    """It names a shadow decision, or an order that has one, or an order and a request."""

    decision_id: Id | None = None
    order_id: Id | None = None
    request_id: Id | None = None


_OrItsKind = BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value)
Outcomes = Annotated[
    tuple[Annotated[PastOutcome, _OrItsKind], ...], Field(max_length=MAX_OUTCOMES_PER_REFUND)
]


class ImportLine(Said):
    name: Label | None = None  # A policy case may have one.
    at: Moment
    order: dict[str, Any]
    proposal: dict[str, Any]
    outcomes: Outcomes | None = None


class PastCase(NamedTuple):
    """A line, once it has been read. `where` is its place in the file."""

    where: str
    at: datetime
    order: OrderRecord
    proposal: Proposal
    person: PersonsAnswer
    outcomes: tuple[PastOutcome, ...]
