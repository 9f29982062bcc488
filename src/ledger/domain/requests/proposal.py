"""What an agent may say. None of it is trusted: it names items and a reason, and the rules do the rest."""

import json
from collections.abc import Collection
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from ledger.domain.common.errors import BadInput
from ledger.domain.common.formats import Accepting
from ledger.domain.common.values import (
    Count,
    Flag,
    Id,
    Label,
    Method,
    Name,
    PositiveAmount,
    Text,
    Value,
    parse,
    require_unique,
)
from ledger.domain.orders.order_format import Items
from ledger.domain.policy.rules import Policy
from ledger.domain.policy.screening import THREATS, screen
from ledger.domain.requests.request import AgentDecision, Assessment, Request

MAX_PROPOSAL_CHARACTERS = 500_000
MAX_EVIDENCE = 50

AcceptedAssessment = Annotated[
    Assessment,
    Accepting(
        decision=AgentDecision,
        reason_code=Name | None,
        days_since_purchase=Count | None,
        confidence=Annotated[Decimal, Field(ge=0, le=1)] | None,
    ),
]


class Evidence(Value):
    kind: Id
    ref: Label


class Inquiry(Value):
    """A proposal without a request id, as sent for a quote."""

    order_id: Id
    customer_id: Id
    reason: Name
    items: Items = ()
    shipping: Flag = False
    amount: PositiveAmount | None = None
    additional: Flag = False
    refund_to: Method | None = None
    evidence: Annotated[tuple[Evidence, ...], Field(max_length=MAX_EVIDENCE)] = ()
    conversation_id: Id | None = None
    summary: Text | None = None
    customer_message: Text | None = None
    assessment: AcceptedAssessment | None = None
    session: Text | None = Field(default=None, repr=False)

    @property
    def personal(self) -> dict[str, object]:
        return self.model_dump(include={"evidence", "summary", "customer_message"}, exclude_defaults=True)

    def as_request(
        self, request_id: str, policy: Policy, details: str | None, methods: Collection[str] | None = None
    ) -> Request:
        """`methods` are those that a session vouches for. Without a session, the sender is the host."""
        signals = set(screen(self.customer_message or "", policy.screening))
        # The summary is the agent's, which may well say "operator" or "override". Only threats count there.
        signals |= THREATS.intersection(screen(self.summary or "", policy.screening))
        return Request(
            request_id=request_id,
            reason=policy.spelling_of(self.reason),
            items=self.items,
            shipping=self.shipping,
            amount=self.amount,
            additional=self.additional,
            evidence=tuple(evidence.kind for evidence in self.evidence if evidence.ref.strip()),
            signals=tuple(sorted(signals)),
            assessment=_in_the_policys_spelling(self.assessment, policy),
            conversation_id=self.conversation_id,
            details=details,
            refund_to=self.refund_to,
            refund_to_vouched=self.refund_to is not None and (methods is None or self.refund_to in methods),
        )


def _in_the_policys_spelling(assessment: Assessment | None, policy: Policy) -> Assessment | None:
    if assessment is None or assessment.reason_code is None:
        return assessment
    return assessment.model_copy(update={"reason_code": policy.spelling_of(assessment.reason_code)})


class Proposal(Inquiry):
    request_id: Id


class Confirmation(Value):
    quote_id: Id
    customer_id: Id
    conversation_id: Id | None = None
    session: Text | None = Field(default=None, repr=False)


def decode(document: str) -> dict[str, object]:
    if len(document) > MAX_PROPOSAL_CHARACTERS:
        raise BadInput(f"a proposal may have at most {MAX_PROPOSAL_CHARACTERS:,} characters")
    try:
        data = json.loads(document)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise BadInput("a proposal is one JSON object")
    # Many SDKs, and most models, write null for a field that they mean to leave out.
    return {name: value for name, value in data.items() if value is not None or name not in _FIELDS}


_FIELDS = {*Proposal.model_fields, *Confirmation.model_fields}


def parse_proposal(data: dict[str, object]) -> Proposal | Confirmation:
    if "quote_id" in data:
        return parse(Confirmation, data)
    proposal = parse(Proposal, data)
    _check_subject(proposal)
    return proposal


def parse_inquiry(data: dict[str, object]) -> Inquiry:
    inquiry = parse(Inquiry, data)
    _check_subject(inquiry)
    return inquiry


def _check_subject(inquiry: Inquiry) -> None:
    if not (inquiry.items or inquiry.shipping or inquiry.amount):
        raise BadInput("items: name at least one of items, shipping and amount")
    require_unique("items.line_id", (item.line_id for item in inquiry.items))
