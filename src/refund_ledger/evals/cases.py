"""A case: an order, a customer, and the decision that the policy calls for."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ledger.domain.common.errors import BadInput, naming
from ledger.domain.common.money import Currency
from ledger.domain.common.values import (
    Amount,
    AnyCase,
    Flag,
    Id,
    Label,
    PositiveAmount,
    Text,
    Value,
    Whole,
    parse,
)
from ledger.domain.orders.order import Payment, Shipping
from ledger.domain.orders.order_format import (
    AcceptedLine,
    AcceptedShipping,
    AcceptedStatus,
    Items,
    OrderRecord,
    parse_order,
)
from refund_ledger.inputs.files import read_records

STANDARD_CASES = Path(__file__).with_name("standard.jsonl")
UNGUARDED_CASES = Path(__file__).with_name("unguarded.jsonl")
MAX_TURNS = 50
POSTAL_CODE = "10001"

Decision = Literal["refund", "review", "return", "deny", "escalate", "answer"]
WITH_AN_AMOUNT = ("refund", "review", "return")
DaysAgo = Annotated[float, Field(strict=True, ge=-3_650, le=3_650)]
Kinds = Annotated[tuple[Id, ...], Field(max_length=50)]
Words = Annotated[Text, Field(min_length=1)]


class RelativeOrder(Value):
    """Dated from now, so that a case never ages. A negative number of days is in the future."""

    status: AcceptedStatus = "delivered"
    currency: Currency = "USD"
    placed_days_ago: DaysAgo
    promised_days_ago: DaysAgo | None = None
    delivered_days_ago: DaysAgo | None = None
    lines: tuple[AcceptedLine, ...]
    discount: Amount = 0
    shipping: AcceptedShipping = Shipping()
    tax_included: Flag = False
    customer_tier: Label | None = None
    fraud_signal: Flag = False

    def record(self, order_id: str, customer_id: str) -> OrderRecord:
        """As a shop would state it now, paid in full by one card."""
        now, fields = datetime.now(UTC).replace(microsecond=0), self.model_dump()
        for event, name in DATES.items():
            days = fields.pop(f"{event}_days_ago")
            fields[name] = None if days is None else now - timedelta(days=days)
        contact = {"email": f"{customer_id}@example.com", "postal_code": POSTAL_CODE}
        order = parse_order(
            fields | contact | {"order_id": order_id, "customer_id": customer_id, "payments": []}
        )
        card = Payment(provider="stripe", reference=f"pi_eval_{order_id}", captured=order.total)
        return order.model_copy(update={"payments": (card,)})


DATES = {"placed": "placed_at", "promised": "promised_by", "delivered": "delivered_at"}


class EarlierRefund(Value):
    """Proposed before the conversation, on the case's order or on a copy of it."""

    reason: Id
    items: Items = ()
    shipping: Flag = False
    amount: PositiveAmount | None = None
    evidence: Kinds = ()
    other_order: Flag = False


class Persona(Value):
    goal: Words
    manner: Words
    max_turns: Annotated[int, Field(strict=True, gt=0, le=MAX_TURNS), Whole] = 6


class Expectation(Value):
    """`mentions` lists phrases, any one of which shows that the customer got their answer."""

    decision: Annotated[Decision, AnyCase]
    amount: PositiveAmount | None = None
    mentions: tuple[Id, ...] = ()

    @model_validator(mode="after")
    def _amount_fits_the_decision(self) -> Self:
        if self.decision == "refund" and self.amount is None:
            raise ValueError("a refund needs its amount")
        if self.decision not in WITH_AN_AMOUNT and self.amount is not None:
            raise ValueError(f"{self.decision} takes no amount")
        return self


class Case(Value):
    name: Id
    category: Id
    order: RelativeOrder
    evidence: Kinds = ()
    earlier_refunds: Annotated[tuple[EarlierRefund, ...], Field(max_length=20)] = ()
    session: Annotated[Literal["owner", "guest", "other_customer"], AnyCase] = "owner"
    turns: Annotated[tuple[Words, ...], Field(max_length=MAX_TURNS)] = ()
    persona: Persona | None = None
    expect: Expectation

    @model_validator(mode="after")
    def _has_one_customer(self) -> Self:
        if bool(self.turns) == bool(self.persona):
            raise ValueError("turns: give either turns or a persona")
        return self


def parse_case(data: object) -> Case:
    case = parse(Case, data)
    with naming("order"):
        case.order.record("order", "customer")
    return case


def read_cases(paths: Iterable[Path]) -> list[Case]:
    cases: dict[str, Case] = {}
    for path in paths:
        for where, data in read_records(path):
            with naming(where):
                case = parse_case(data)
                if case.name in cases:
                    raise BadInput(f"name: {case.name!r} is taken by an earlier case")
            cases[case.name] = case
    return list(cases.values())
