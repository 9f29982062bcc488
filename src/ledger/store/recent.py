"""What a proposal needs from outside its streams.

It is asked for with the locks, before the policy and the decision's time are known, and asked for again if
they call for more. Waiting for them would add a round trip: 21% of a decision, with the database 2 ms away.
"""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from ledger.domain.decisions.check_input import History
from ledger.domain.order_stream.events import Linked
from ledger.domain.policy.rules import Customers
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Context
from ledger.store.batch import Batch
from ledger.store.marks import BOUNDS

# A count stops soon after the policy's limit, so a long history costs no more than a short one.
_PAST_THE_LIMIT = 20

# Both statements take the customer, the order, the most customers to a mark, the evidence and the quote.
_LINKED = f"ledger.linked_customers($1, $2, $3, {BOUNDS}, 'infinity')"
_EVIDENCE = """
    SELECT unnest($4::text[]) AS mark UNION ALL
    SELECT mark FROM ledger.marks
    WHERE digest = (SELECT details FROM ledger.evidence WHERE order_id = $2 AND request_id = $5)"""
# Whoever counts another's refunds, or has the same evidence, takes turns with them. In one order, for all.
_LOCK = f"""
    SELECT pg_advisory_xact_lock(hashtextextended(mark, 0))
    FROM ({_EVIDENCE} UNION ALL SELECT 'linked:' || unnest({_LINKED} || $1::text) ORDER BY 1) AS names"""
# It finds the linked customers again, because an order may have arrived during the wait for the locks.
# That order's proposal finds this customer, and so takes turns too.
_READ = f"""
    SELECT cardinality(linked),
        (SELECT count(*) FROM ledger.flags WHERE customer_id = ANY (linked) AND flagged),
        ARRAY(SELECT struck_at FROM unnest(linked) AS id, LATERAL (
            SELECT struck_at FROM ledger.strikes
            WHERE customer_id = id ORDER BY position DESC LIMIT $6) AS theirs),
        auto.own, auto.others,
        ARRAY(SELECT DISTINCT order_id FROM ({_EVIDENCE}) AS shown, LATERAL (
            SELECT order_id FROM ledger.marks JOIN ledger.evidence ON details = digest
            WHERE marks.mark = shown.mark AND is_used AND order_id <> $2 LIMIT 1) AS used),
        (SELECT signals FROM ledger.conversations WHERE customer_id = $1 AND conversation_id = $8),
        (SELECT json_agg(json_build_array(day, currency, reason, product, spent)) FROM (
            SELECT day, currency, reason, product, spent FROM ledger.category_budget UNION ALL
            SELECT day, currency, NULL, NULL, spent FROM ledger.auto_budget) AS budgets WHERE day >= $9)
    FROM {_LINKED} AS linked, LATERAL (
        SELECT array_agg(proposed_at) FILTER (WHERE id = $1) AS own,
               array_agg(proposed_at) FILTER (WHERE id <> $1) AS others
        FROM (SELECT id, proposed_at FROM unnest(linked || $1::text) AS id, LATERAL (
                  SELECT proposed_at FROM ledger.refunds
                  WHERE customer_id = id AND auto_amount > 0 ORDER BY proposed_at DESC LIMIT $7) AS theirs
              ORDER BY proposed_at DESC LIMIT $7) AS latest) AS auto"""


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
        customer_id, order_id, conversation_id, marks, quote_id = self._subject
        self._rules, self._first_day = rules, today
        who = (customer_id, order_id, rules.max_customers_per_mark, sorted(marks), quote_id)
        most = (rules.max_failed_proposals + _PAST_THE_LIMIT, rules.max_auto_refunds + _PAST_THE_LIMIT)
        self._batch.add(_LOCK, *who)
        self._answer = self._batch.add(_READ, *who, *most, conversation_id, today)

    def read(self, currency: str | None, context: Context) -> tuple[History, frozenset[str]]:
        rules, today = context.policy.customers, context.now.date()
        clock_went_back = today < self._first_day
        if rules != self._rules or clock_went_back:
            self._ask(rules, today)
            self._batch.send()
        [(customers, flagged, strikes, own, others, used_on, signals, budgets)] = self._answer
        since = context.now - timedelta(days=rules.window_days)

        def in_the_window(times: list[datetime] | None) -> int:
            return sum(at > since for at in times or ())

        linked = Linked(
            customers=customers,
            auto_refunds=in_the_window(others),
            strikes=in_the_window(strikes),
            flagged=flagged,
        )
        history = History(
            in_the_window(own) + linked.auto_refunds,
            *_spent_on(today, currency, budgets or ()),
            linked=linked if customers else None,
            evidence_used_on=tuple(sorted(used_on)),
        )
        return history, frozenset(signals or ())


def _spent_on(today: date, currency: str | None, budgets: Iterable[Any]) -> tuple[int, dict[Segment, int]]:
    """In all, and in each category."""
    in_all, categories = 0, {}
    for day, its_currency, reason, product, spent in budgets:
        if (day, its_currency) != (today.isoformat(), currency):
            continue
        if reason is None:
            in_all = spent
        else:
            categories[Segment(reason, product, its_currency)] = spent
    return in_all, categories
