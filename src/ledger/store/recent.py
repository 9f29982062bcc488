"""What a proposal needs from outside its streams. It is asked for with them, before the policy is known."""

from datetime import date, timedelta

from ledger.domain.decisions.check_input import History
from ledger.domain.policy.rules import Customers
from ledger.domain.streams.administration import Context
from ledger.store.batch import Batch

# The count stops soon after the policy's limit, so a long history costs no more than a short one.
_PAST_THE_LIMIT = 20
_USUALLY_ENOUGH = Customers().max_auto_refunds + _PAST_THE_LIMIT
_SELECT = """
    (SELECT 'refund', proposed_at, NULL::date, NULL, 0::bigint FROM ledger.refunds
     WHERE customer_id = $1 AND auto_amount > 0 ORDER BY proposed_at DESC LIMIT $2)
    UNION ALL SELECT 'spent', NULL, day, currency, spent FROM ledger.auto_budget WHERE day >= $3
    UNION ALL SELECT 'signal', NULL, NULL, unnest(signals), 0 FROM ledger.conversations
              WHERE customer_id = $1 AND conversation_id = $4"""


class Recent:
    """The customer's auto refunds, the day's budget, and the signals from screening the conversation."""

    def __init__(self, batch: Batch, customer_id: str, conversation_id: str | None, today: date) -> None:
        self._batch, self._customer_id, self._conversation_id = batch, customer_id, conversation_id
        self._today = today
        self._answer = batch.add(_SELECT, customer_id, _USUALLY_ENOUGH, today, conversation_id)

    def read(self, currency: str | None, context: Context) -> tuple[History, frozenset[str]]:
        rules, today, rows = context.policy.customers, context.now.date(), self._answer.fetchall()
        most = rules.max_auto_refunds + _PAST_THE_LIMIT
        cut_short = most > _USUALLY_ENOUGH == sum(kind == "refund" for kind, *_ in rows)
        if cut_short or today < self._today:
            rows = self._batch.ask(_SELECT, self._customer_id, most, today, self._conversation_id)
        since = context.now - timedelta(days=rules.window_days)
        history = History(
            min(most, sum(kind == "refund" and at > since for kind, at, *_ in rows)),
            sum(spent for _, _, day, name, spent in rows if (day, name) == (today, currency)),
        )
        return history, frozenset(name for kind, _, _, name, _ in rows if kind == "signal")
