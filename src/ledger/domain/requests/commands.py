"""What a person can sign."""

from typing import Annotated, Literal

from pydantic import Field

from ledger.domain.common.values import Amount, Flag, Id, Label, PositiveAmount, Value
from ledger.domain.external_refunds.records import DoubtAnswer
from ledger.domain.orders.order_format import Items

Action = Literal[
    "approve",
    "reject",
    "exception",
    "cancel",
    "receive",
    "record_payout",
    "retry",
    "resolve",
    "reverse",
    "audit",
    "answer",
    "second_look",
]
Resolution = Literal["paid", "unpaid", "halt", "closed"]


class Command(Value):
    """`amount` is the refund's amount as the person saw it. `approved` is a lower one to pay.

    `seen` is the revision of the order's external records that they saw.
    """

    action: Action
    refund_id: Id
    amount: Amount
    approved: PositiveAmount | None = None
    note: Label | None = None
    leg_id: Id | None = None
    reference: Id | None = None
    items: Items = ()
    outcome: Resolution | None = None
    manual: Flag = False
    agrees: Flag | None = None
    corrects: Flag = False
    seen: Amount | None = None
    record: Label | None = None
    answer: DoubtAnswer | None = None
    same_as: Annotated[tuple[Label, ...], Field(max_length=50)] = ()
