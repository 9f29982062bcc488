"""What a person can sign."""

from typing import Literal

from ledger.domain.order import Items
from ledger.domain.values import Amount, Flag, Id, Label, PositiveAmount, Value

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
]
Resolution = Literal["paid", "unpaid", "halt", "closed"]


class Command(Value):
    """`amount` is the refund's amount as the person saw it. `approved` is a lower one to pay."""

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
