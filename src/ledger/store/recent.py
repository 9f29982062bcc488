"""What a proposal needs from outside its streams.

It is asked for with the locks, before the policy and the decision's time are known, and asked for again if
they call for more. Waiting for them would add a round trip: 21% of a decision, with the database 2 ms away.
"""

from datetime import date, timedelta

from ledger.domain.decisions.check_input import History
from ledger.domain.policy.rules import Customers
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Context
from ledger.store.batch import Batch

# The count stops soon after the policy's limit, so a long history costs no more than a short one.
_PAST_THE_LIMIT = 20
_USUALLY_ENOUGH = Customers().max_auto_refunds + _PAST_THE_LIMIT

_AUTO_REFUNDS = """SELECT proposed_at FROM ledger.refunds
                   WHERE customer_id = $1 AND auto_amount > 0 ORDER BY proposed_at DESC LIMIT $2"""
_BUDGETS = """SELECT day, currency, NULL, NULL, spent FROM ledger.auto_budget WHERE day >= $1 UNION ALL
              SELECT day, currency, reason, product, spent FROM ledger.category_budget WHERE day >= $1"""
_SIGNALS = "SELECT unnest(signals) FROM ledger.conversations WHERE customer_id = $1 AND conversation_id = $2"


class Recent:
    """The customer's auto refunds, the day's budget, and the signals from screening the conversation."""

    def __init__(self, batch: Batch, customer_id: str, conversation_id: str | None, today: date) -> None:
        self._batch, self._customer_id, self._first_day = batch, customer_id, today
        self._auto_refunds = batch.add(_AUTO_REFUNDS, customer_id, _USUALLY_ENOUGH)
        self._budgets = batch.add(_BUDGETS, today)
        self._signals = batch.add(_SIGNALS, customer_id, conversation_id)

    def read(self, currency: str | None, context: Context) -> tuple[History, frozenset[str]]:
        history = History(self._count_auto_refunds(context), *self._spent_on(context.now.date(), currency))
        return history, frozenset(signal for (signal,) in self._signals.fetchall())

    def _count_auto_refunds(self, context: Context) -> int:
        rules, rows = context.policy.customers, self._auto_refunds.fetchall()
        most = rules.max_auto_refunds + _PAST_THE_LIMIT
        there_may_be_more = len(rows) == _USUALLY_ENOUGH
        if there_may_be_more and most > _USUALLY_ENOUGH:
            rows = self._batch.ask(_AUTO_REFUNDS, self._customer_id, most)
        since = context.now - timedelta(days=rules.window_days)
        return min(most, sum(proposed_at > since for (proposed_at,) in rows))

    def _spent_on(self, today: date, currency: str | None) -> tuple[int, dict[Segment, int]]:
        """In all, and in each category."""
        clock_went_back = today < self._first_day
        rows = self._batch.ask(_BUDGETS, today) if clock_went_back else self._budgets.fetchall()
        in_all, categories = 0, {}
        for _, its_currency, reason, product, spent in (row for row in rows if row[:2] == (today, currency)):
            if reason is None:
                in_all = spent
            else:
                categories[Segment(reason, product, its_currency)] = spent
        return in_all, categories
