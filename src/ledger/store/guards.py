"""Limits that the database enforces by its own sums, behind the rules."""

from collections import Counter
from collections.abc import Sequence

from ledger.domain.order_stream.events import Event, TierAssigned
from ledger.domain.order_stream.invariants import GROWS_A_HOLD
from ledger.domain.order_stream.state import OrderState
from ledger.domain.streams.administration import Context
from ledger.store.batch import Batch, Write

_ROOM = """
    SELECT ledger.require(
        (SELECT committed + hold.amount <= captured FROM ledger.payments
         WHERE order_id = hold.order_id AND reference = hold.payment),
        'check_violation', 'a refund would hold more than payment ' || hold.payment || ' has left')
    FROM json_to_recordset($1) AS hold (order_id text, payment text, amount bigint)"""
_SPEND = """
    INSERT INTO ledger.auto_budget AS budget VALUES ($1, $2, $3::bigint)
    ON CONFLICT (day, currency) DO UPDATE SET spent = budget.spent + excluded.spent
    RETURNING ledger.require(spent <= coalesce($4::bigint, spent), 'serialization_failure', 'auto_budget')"""

_SPEND_IN_A_CATEGORY = """
    INSERT INTO ledger.category_budget AS budget VALUES ($1, $2, $3, $4, $5::bigint)
    ON CONFLICT (day, currency, reason, product) DO UPDATE SET spent = budget.spent + excluded.spent
    RETURNING ledger.require(spent <= coalesce($6::bigint, spent), 'serialization_failure', 'category_budget')
"""


def room_for_holds(order_id: str, events: Sequence[Event]) -> Write | None:
    """Goes in the statement that writes the grown holds."""
    growth: Counter[str] = Counter()
    for leg in (leg for event in events if isinstance(event, GROWS_A_HOLD) for leg in event.legs):
        growth[leg.payment] += leg.amount
    rows = [
        {"order_id": order_id, "payment": payment, "amount": amount} for payment, amount in growth.items()
    ]
    return Write(_ROOM, rows) if rows else None


def spend_auto_budget(batch: Batch, state: OrderState, events: Sequence[Event], context: Context) -> None:
    """Two orders can each see 10.00 left and each take it. The second to arrive here decides again."""
    currency = state.order.currency
    for event in events:
        if isinstance(event, TierAssigned) and event.tier == "auto":
            refund, day = state.refunds[event.refund_id], event.at.date()
            batch.add(_SPEND, day, currency, refund.auto_amount, context.policy.daily_budget(currency))
            for charge in refund.category_charges:
                category = (day, currency, refund.request.reason, charge.product)
                batch.add(_SPEND_IN_A_CATEGORY, *category, charge.amount, charge.cap)
