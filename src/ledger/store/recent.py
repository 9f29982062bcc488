"""What a proposal needs from outside its streams.

It is asked for with the locks, before the policy and the decision's time are known, and asked for again if
they call for more. Waiting for them would add a round trip: 21% of a decision, with the database 2 ms away.
"""

from datetime import date, timedelta
from typing import NamedTuple

from ledger.domain.decisions.check_input import History
from ledger.domain.order_stream.events import Linked
from ledger.domain.policy.rules import Customers
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Context
from ledger.store.batch import Batch
from ledger.store.marks import BOUNDS

# A count stops soon after the policy's limit, so a long history costs no more than a short one.
_PAST_THE_LIMIT = 20

# The statements that follow need the answer before it has come back, so it is kept for the transaction.
_FIND_LINKED = f"""
    SELECT set_config('ledger.linked', linked::text, true)
    FROM ledger.linked_customers($1, $2, $3, {BOUNDS}, 'infinity') AS linked"""
_LINKED = "current_setting('ledger.linked')::text[]"
_EVIDENCE = """
    SELECT unnest($1::text[]) AS mark UNION ALL
    SELECT mark FROM ledger.marks
    WHERE digest = (SELECT details FROM ledger.evidence WHERE order_id = $2 AND request_id = $3)"""
# Whoever counts another's refunds, or has the same evidence, takes turns with them. In one order, for all.
_LOCK = f"""
    SELECT pg_advisory_xact_lock(hashtextextended(mark, 0))
    FROM ({_EVIDENCE} UNION ALL SELECT 'linked:' || unnest({_LINKED} || $4::text) ORDER BY 1) AS names"""
_USED_ON = f"""
    SELECT DISTINCT order_id FROM ({_EVIDENCE}) AS shown, LATERAL (
        SELECT order_id FROM ledger.marks JOIN ledger.evidence ON details = digest
        WHERE marks.mark = shown.mark AND is_used AND order_id <> $2 LIMIT 1) AS used"""
_AUTO_REFUNDS = f"""
    SELECT proposed_at, id <> $1 FROM unnest({_LINKED} || $1::text) AS id, LATERAL (
        SELECT proposed_at FROM ledger.refunds
        WHERE customer_id = id AND auto_amount > 0 ORDER BY proposed_at DESC LIMIT $2) AS theirs
    ORDER BY proposed_at DESC LIMIT $2"""
_STANDINGS = f"""
    SELECT (SELECT flagged FROM ledger.flags WHERE customer_id = id),
           ARRAY(SELECT struck_at FROM ledger.strikes WHERE customer_id = id ORDER BY position DESC LIMIT $1)
    FROM unnest({_LINKED}) AS id"""
_BUDGETS = """SELECT day, currency, NULL, NULL, spent FROM ledger.auto_budget WHERE day >= $1 UNION ALL
              SELECT day, currency, reason, product, spent FROM ledger.category_budget WHERE day >= $1"""
_SIGNALS = "SELECT unnest(signals) FROM ledger.conversations WHERE customer_id = $1 AND conversation_id = $2"


class Subject(NamedTuple):
    """Who asks about what. A confirmation has the evidence of its quote."""

    customer_id: str
    order_id: str
    conversation_id: str | None
    evidence: frozenset[str] = frozenset()  # its marks
    quote_id: str | None = None


class Recent:
    """The person's auto refunds and strikes, the evidence's past, the budgets and the conversation's signals.

    `rules` are those that are probably in force.
    """

    def __init__(self, batch: Batch, subject: Subject, rules: Customers, today: date) -> None:
        self._batch, self._subject = batch, subject
        self._ask(rules, today)

    def _ask(self, rules: Customers, today: date) -> None:
        add, (customer_id, order_id, conversation_id, marks, quote_id) = self._batch.add, self._subject
        self._rules, self._first_day, evidence = rules, today, (sorted(marks), order_id, quote_id)
        find_linked = (_FIND_LINKED, customer_id, order_id, rules.max_customers_per_mark)
        add(*find_linked)
        add(_LOCK, *evidence, customer_id)
        # A linked order may have arrived meanwhile. Its proposal finds this customer, and so takes turns too.
        add(*find_linked)
        self._used_on = add(_USED_ON, *evidence) if marks or quote_id else None
        self._auto_refunds = add(_AUTO_REFUNDS, customer_id, rules.max_auto_refunds + _PAST_THE_LIMIT)
        self._standings = add(_STANDINGS, rules.max_failed_proposals + _PAST_THE_LIMIT)
        self._budgets = add(_BUDGETS, today)
        self._signals = add(_SIGNALS, customer_id, conversation_id)

    def read(self, currency: str | None, context: Context) -> tuple[History, frozenset[str]]:
        rules, today = context.policy.customers, context.now.date()
        clock_went_back = today < self._first_day
        if rules != self._rules or clock_went_back:
            self._ask(rules, today)
            self._batch.send()
        since, standings = context.now - timedelta(days=rules.window_days), self._standings.fetchall()
        are_others = [is_anothers for at, is_anothers in self._auto_refunds if at > since]
        linked = Linked(
            customers=len(standings),
            auto_refunds=sum(are_others),
            strikes=sum(at > since for _, strikes in standings for at in strikes),
            flagged=sum(bool(flagged) for flagged, _ in standings),
        )
        history = History(
            len(are_others),
            *self._spent_on(today, currency),
            linked=linked if standings else None,
            evidence_used_on=tuple(sorted(order_id for (order_id,) in self._used_on or ())),
        )
        return history, frozenset(signal for (signal,) in self._signals)

    def _spent_on(self, today: date, currency: str | None) -> tuple[int, dict[Segment, int]]:
        """In all, and in each category."""
        in_all, categories = 0, {}
        for day, its_currency, reason, product, spent in self._budgets:
            if (day, its_currency) != (today, currency):
                continue
            if reason is None:
                in_all = spent
            else:
                categories[Segment(reason, product, its_currency)] = spent
        return in_all, categories
