"""Limits that the database enforces by its own sums, behind the rules."""

from collections.abc import Sequence
from datetime import timedelta

from eventsourcing.persistence import RecordConflictError

from ledger.domain.administration import Context
from ledger.domain.case import History
from ledger.domain.errors import InvariantBroken
from ledger.domain.events import Event, TierAssigned
from ledger.domain.invariants import GROWS_A_HOLD
from ledger.domain.state import OrderState
from ledger.store.connection import Connection

# The count stops soon after the policy's limit, so a long history costs no more than a short one.
_COUNTED_PAST_THE_LIMIT = 20


def grow_holds(connection: Connection, order_id: str, events: Sequence[Event]) -> None:
    legs = [leg for event in events if isinstance(event, GROWS_A_HOLD) for leg in event.legs]
    for leg in legs:
        grown = connection.execute(
            "UPDATE ledger.payments SET committed = committed + %(amount)s"
            " WHERE order_id = %(order)s AND reference = %(payment)s AND committed + %(amount)s <= captured",
            {"order": order_id, "payment": leg.payment, "amount": leg.amount},
        )
        if grown.rowcount != 1:
            raise InvariantBroken(f"leg {leg.leg_id} would hold more than payment {leg.payment} has left")


def spend_auto_budget(
    connection: Connection, state: OrderState, events: Sequence[Event], context: Context
) -> None:
    """Two orders can each see 10.00 left and each take it. The second to arrive here decides again."""
    currency = state.order.currency
    for event in events:
        if isinstance(event, TierAssigned) and event.tier == "auto":
            [(spent,)] = connection.execute(
                "INSERT INTO ledger.auto_budget AS budget VALUES (%s, %s, %s)"
                " ON CONFLICT (day, currency) DO UPDATE SET spent = budget.spent + excluded.spent"
                " RETURNING spent",
                [event.at.date(), currency, state.refunds[event.refund_id].auto_amount],
            )
            budget = context.policy.daily_budget(currency)
            if budget is not None and spent > budget:
                raise RecordConflictError("auto_budget")


def history(connection: Connection, state: OrderState | None, context: Context) -> History:
    if state is None:
        return History()
    rules = context.policy.customers
    [row] = connection.execute(
        """SELECT (SELECT count(*) FROM (SELECT FROM ledger.refunds
                   WHERE customer_id = %s AND proposed_at > %s AND auto_amount > 0 LIMIT %s) AS recent),
                  coalesce((SELECT spent FROM ledger.auto_budget WHERE day = %s AND currency = %s), 0)""",
        [
            state.order.customer_id,
            context.now - timedelta(days=rules.window_days),
            rules.max_auto_refunds + _COUNTED_PAST_THE_LIMIT,
            context.now.date(),
            state.order.currency,
        ],
    )
    return History(*row)
