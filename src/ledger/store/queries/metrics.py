"""The aggregates behind `metrics`. Those by week start each row with its Monday, or NULL for the total."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from ledger.domain.requests.segments import Segment
from ledger.store.connection import Connection
from ledger.store.streams import ADMIN

Rows = list[tuple[Any, ...]]
BUDGET_DAYS = 7


class OverBudget(NamedTuple):
    """The refunds that one kind of budget sent to review. `category` had more of them than any other."""

    check: str
    currency: str
    refunds: int
    amount: int
    most_in_a_day: int
    category: Segment


@dataclass(frozen=True)
class Scope:
    """What is measured: from `start`, up to but not including `end`, in one category or in all."""

    connection: Connection
    zone: ZoneInfo
    start: datetime
    end: datetime
    category: str | None


def rows(scope: Scope, query: str, **more: object) -> Rows:
    values = {"zone": scope.zone.key, "category": scope.category, "start": scope.start, "end": scope.end}
    return scope.connection.execute(query.encode(), values | more, prepare=False).fetchall()


def _week(moment: str) -> str:
    return f"date_trunc('week', {moment} AT TIME ZONE %(zone)s)::date AS week"


def _within(moment: str) -> str:
    return f"{moment} >= %(start)s AND {moment} < %(end)s"


# A category is a reason, a product and a currency. Its first part, or first two, name all that share them.
IN_CATEGORY = """(%(category)s::text IS NULL OR
    starts_with(lower(concat(o.reason, '/', o.product, '/', o.currency, '/')), lower(%(category)s) || '/'))"""

# No projection has the requests that never became a refund, or the conversation that a case came from.
# A partial index lists these events by name, and one that is added here belongs in it too.
_UNPROJECTED = """unprojected AS MATERIALIZED (
    SELECT name, substr(stream, strpos(stream, ':') + 1) AS subject,
           ledger.fields(data) AS data, (ledger.fields(data) ->> 'at')::timestamptz AS at
    FROM ledger.events WHERE name IN ({}))"""

_PAID = """SELECT refund_id, max(happened_at) AS paid_at FROM ledger.bookings
    WHERE kind = 'paid' AND happened_at >= %(start)s GROUP BY refund_id"""

# What each order has cost so far. Money that came back is a negative booking.
_ORDERS = f"""(
    SELECT {_week("placed_at")}, customer_id, currency, placed_at,
           outside + coalesce(paid, 0) AS refunded, coalesce(refunds, 0) + (outside > 0)::int AS refunds
    FROM ledger.orders LEFT JOIN (
        SELECT order_id, sum(paid)::bigint AS paid, count(*) FILTER (WHERE paid > 0) AS refunds
        FROM (SELECT order_id, sum(amount) AS paid FROM ledger.bookings WHERE kind IN ('paid', 'reversed')
              GROUP BY order_id, refund_id) each_refund
        GROUP BY order_id) each_order USING (order_id)
    ) orders"""

_AUTO_REFUNDED = "ledger.orders JOIN ledger.observations USING (order_id) WHERE tier = 'auto'"


def tune_for_aggregates(connection: Connection) -> None:
    """Until the transaction ends. Compiling these one-off aggregates takes longer than running them."""
    connection.execute("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'")


def category_is_known(scope: Scope) -> bool:
    [(known,)] = rows(scope, f"SELECT EXISTS (SELECT FROM ledger.observations o WHERE {IN_CATEGORY})")
    return bool(known)


def first_proposals(connection: Connection) -> dict[Segment, datetime]:
    """When each category had its first eligible request."""
    found = connection.execute(
        "SELECT min(proposed_at), reason, product, currency FROM ledger.observations"
        " WHERE tier <> 'block' GROUP BY 2, 3, 4"
    )
    return {Segment(*segment): first for first, *segment in found}


def over_budget(connection: Connection, now: datetime, budgets: tuple[str, ...]) -> list[OverBudget]:
    """Lately, and only those that nothing but a budget kept from being automatic."""
    found = connection.execute(
        """WITH held AS (
               SELECT code, currency, amount, ARRAY[reason, product, currency] AS category,
                      sum(amount) OVER (
                          PARTITION BY code, currency, (proposed_at AT TIME ZONE 'UTC')::date
                      ) AS that_day
               FROM ledger.observations, string_to_array(checks, ' ') codes, unnest(codes) code
               WHERE proposed_at > %s AND tier = 'review' AND source = 'ledger' AND codes <@ %s::text[]
           )
           SELECT code, currency, count(*), sum(amount)::bigint, max(that_day)::bigint,
                  mode() WITHIN GROUP (ORDER BY category)
           FROM held GROUP BY code, currency ORDER BY count(*) DESC, code, currency""",
        [now - timedelta(days=BUDGET_DAYS), list(budgets)],
    )
    return [OverBudget._make((*figures, Segment(*category))) for *figures, category in found]


def suspensions(connection: Connection) -> Rows:
    """Each start and end of one: its time, whether it is a start, and a start's detail."""
    return connection.execute(
        "SELECT (data::json ->> 'at')::timestamptz, name = 'AutonomySuspended', data::json ->> 'detail'"
        " FROM ledger.events WHERE stream = %s AND name IN ('AutonomySuspended', 'AutonomyResumed')"
        " ORDER BY version",
        [ADMIN],
    ).fetchall()


def decisions_by_week(scope: Scope) -> Rows:
    """Counts of decisions, auto, review, chargebacks, complaints, paid and reversed."""
    query = f"""
    SELECT week, count(*),
           count(*) FILTER (WHERE tier = 'auto'), count(*) FILTER (WHERE tier = 'review'),
           count(*) FILTER (WHERE chargeback), count(*) FILTER (WHERE complaint),
           count(paid_at), count(paid_at) FILTER (WHERE reversal)
    FROM (SELECT {_week("proposed_at")}, * FROM ledger.observations o LEFT JOIN ({_PAID}) p USING (refund_id)
          WHERE {_within("proposed_at")} AND {IN_CATEGORY}) decisions
    GROUP BY ROLLUP (week)"""
    return rows(scope, query)


def turned_away_by_week(scope: Scope) -> list[tuple[date | None, int]]:
    """The count of requests that became no refund."""
    # Asking for a quote on what is already requested is a repeat, and a repeat is no new proposal.
    query = f"""
    WITH {_UNPROJECTED.format("'ProposalTurnedAway', 'ProposalRefused'")}
    SELECT week, count(*)
    FROM (SELECT {_week("at")} FROM unprojected WHERE {_within("at")} AND %(category)s::text IS NULL
          AND data -> 'codes' ->> 0 IS DISTINCT FROM 'already_requested') requests
    GROUP BY ROLLUP (week)"""
    return rows(scope, query)


def audits_by_week(scope: Scope) -> Rows:
    """The weighted share that auditors agreed with, and counts of judged, wrong and waiting.

    Then, of those judged right, the counts that later had a reversal, else a chargeback, else a complaint.
    """
    query = f"""
    SELECT week, sum(agreed::int / chance) / sum(1 / chance) FILTER (WHERE agreed IS NOT NULL),
           count(agreed), count(*) FILTER (WHERE NOT agreed), count(*) - count(agreed),
           count(*) FILTER (WHERE agreed AND reversal),
           count(*) FILTER (WHERE agreed AND chargeback AND NOT reversal),
           count(*) FILTER (WHERE agreed AND complaint AND NOT (reversal OR chargeback))
    FROM (SELECT {_week("proposed_at")}, * FROM ledger.observations o
          WHERE tier = 'auto' AND chance > 0 AND {_within("proposed_at")} AND {IN_CATEGORY}) drawn
    GROUP BY ROLLUP (week)"""
    return rows(scope, query)


def conversations_by_week(scope: Scope) -> Rows:
    """The count of conversations that needed no person, and of all."""
    query = f"""
    WITH {_UNPROJECTED.format("'CaseOpened', 'RefundEscalated', 'ProposalRefused'")},
    contacts (customer_id, conversation_id, at, needed_a_person, counts) AS (
        SELECT r.customer_id, coalesce(conversation_id, refund_id), r.proposed_at,
               r.tier = 'review' OR refund_id IN (
                   SELECT data ->> 'refund_id' FROM unprojected WHERE name = 'RefundEscalated'),
               {IN_CATEGORY}
        FROM ledger.refunds r JOIN ledger.observations o USING (refund_id)
        UNION ALL
        SELECT subject COLLATE "default", coalesce(data ->> 'conversation_id', data ->> 'case_id'), at, true,
               %(category)s::text IS NULL
        FROM unprojected WHERE name = 'CaseOpened'
        UNION ALL
        SELECT customer_id, data -> 'request' ->> 'conversation_id', at, false, %(category)s::text IS NULL
        FROM unprojected JOIN ledger.orders ON order_id = subject
        WHERE name = 'ProposalRefused' AND data -> 'request' ->> 'conversation_id' IS NOT NULL)
    SELECT week, count(*) FILTER (WHERE contained), count(*)
    FROM (SELECT {_week("min(at)")}, NOT bool_or(needed_a_person) AS contained FROM contacts
          WHERE {_within("at")} GROUP BY customer_id, conversation_id HAVING bool_or(counts)) conversations
    GROUP BY ROLLUP (week)"""
    return rows(scope, query)


def waits_by_week(scope: Scope) -> Rows:
    """For each tier: the refunds paid, and the median and 90th percentile of their seconds to payment."""
    query = f"""
    SELECT week, tier, count(*), percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY seconds)
    FROM (SELECT {_week("o.proposed_at")}, o.tier, date_part('epoch', paid_at - o.proposed_at) AS seconds
          FROM ledger.observations o JOIN ledger.refunds r USING (refund_id)
          JOIN ({_PAID}) p USING (refund_id)
          WHERE status = 'succeeded' AND {_within("o.proposed_at")} AND {IN_CATEGORY}) paid
    GROUP BY tier, ROLLUP (week) ORDER BY tier"""
    return rows(scope, query)


def customers_by_week(scope: Scope) -> Rows:
    """Counts of customers who ordered, of those who were refunded, and of their refunds."""
    query = f"""
    SELECT week, count(*), count(*) FILTER (WHERE refunds > 0), sum(refunds)::bigint
    FROM (SELECT week, sum(refunds) AS refunds FROM {_ORDERS} WHERE {_within("placed_at")}
          GROUP BY customer_id, ROLLUP (week)) customers
    GROUP BY week"""
    return rows(scope, query)


def costs_by_week(scope: Scope) -> Rows:
    """For each currency: the count of orders, and the sum refunded on them."""
    query = f"""
    SELECT week, currency, count(*), sum(refunded) FROM {_ORDERS} WHERE {_within("placed_at")}
    GROUP BY currency, ROLLUP (week) ORDER BY currency"""
    return rows(scope, query)


def costs_before_and_after(scope: Scope, baseline_start: datetime, baseline_end: datetime) -> Rows:
    """For each currency: the count of orders and the sum refunded, in the baseline and then since."""
    query = f"""
    SELECT currency, count(*) FILTER (WHERE before), sum(refunded) FILTER (WHERE before),
           count(*) FILTER (WHERE NOT before), sum(refunded) FILTER (WHERE NOT before)
    FROM (SELECT currency, refunded, placed_at < %(baseline_end)s AS before FROM {_ORDERS}
          WHERE placed_at >= %(baseline_start)s
            AND (placed_at < %(baseline_end)s OR {_within("placed_at")})) compared
    GROUP BY currency HAVING bool_or(before) AND bool_or(NOT before) ORDER BY currency"""
    return rows(scope, query, baseline_start=baseline_start, baseline_end=baseline_end)


def oldest_auto_refunded_order(scope: Scope) -> datetime | None:
    """When it was placed, whatever the scope's period."""
    oldest: datetime | None = rows(scope, f"SELECT min(placed_at) FROM {_AUTO_REFUNDED}")[0][0]
    return oldest


def count_auto_refunds(scope: Scope) -> int:
    """On the orders that were placed in the scope's period."""
    [(count,)] = rows(scope, f"SELECT count(*) FROM {_AUTO_REFUNDED} AND {_within('placed_at')}")
    return int(count)
