"""The aggregates behind `metrics`. Those by week start each row with its Monday, or NULL for the total."""


def _week(moment: str) -> str:
    return f"date_trunc('week', {moment} AT TIME ZONE %(zone)s)::date AS week"


def _within(moment: str) -> str:
    return f"{moment} >= %(start)s AND {moment} < %(end)s"


# A category is a reason, a product and a currency. Its first part, or first two, name all that share them.
_IN_CATEGORY = """(%(category)s::text IS NULL OR
    starts_with(lower(concat(o.reason, '/', o.product, '/', o.currency, '/')), lower(%(category)s) || '/'))"""

# No projection has the requests that never became a refund, or the conversation that a case came from.
_UNPROJECTED = """unprojected AS MATERIALIZED (
    SELECT name, substr(stream, strpos(stream, ':') + 1) AS subject,
           data::json AS data, (data::json ->> 'at')::timestamptz AS at
    FROM ledger.events WHERE name IN ({}))"""

_PAID = """SELECT refund_id, max(happened_at) AS paid_at FROM ledger.bookings
    WHERE kind = 'paid' AND happened_at >= %(start)s GROUP BY refund_id"""

KNOWN_CATEGORY = f"SELECT EXISTS (SELECT FROM ledger.observations o WHERE {_IN_CATEGORY})"

DECISIONS = f"""
    SELECT week, count(*),
           count(*) FILTER (WHERE tier = 'auto'), count(*) FILTER (WHERE tier = 'review'),
           count(*) FILTER (WHERE chargeback), count(*) FILTER (WHERE complaint),
           count(paid_at), count(paid_at) FILTER (WHERE reversal)
    FROM (SELECT {_week("proposed_at")}, * FROM ledger.observations o LEFT JOIN ({_PAID}) p USING (refund_id)
          WHERE {_within("proposed_at")} AND {_IN_CATEGORY}) decisions
    GROUP BY ROLLUP (week)"""

# Asking for a quote on what is already requested is a repeat, and a repeat is no new proposal.
TURNED_AWAY = f"""
    WITH {_UNPROJECTED.format("'ProposalTurnedAway', 'ProposalRefused'")}
    SELECT week, count(*)
    FROM (SELECT {_week("at")} FROM unprojected WHERE {_within("at")} AND %(category)s::text IS NULL
          AND data -> 'codes' ->> 0 IS DISTINCT FROM 'already_requested') requests
    GROUP BY ROLLUP (week)"""

AUDITS = f"""
    SELECT week, sum(agreed::int / chance) / sum(1 / chance) FILTER (WHERE agreed IS NOT NULL),
           count(agreed), count(*) FILTER (WHERE NOT agreed), count(*) - count(agreed)
    FROM (SELECT {_week("proposed_at")}, chance, agreed FROM ledger.observations o
          WHERE tier = 'auto' AND chance > 0 AND {_within("proposed_at")} AND {_IN_CATEGORY}) drawn
    GROUP BY ROLLUP (week)"""

CONVERSATIONS = f"""
    WITH {_UNPROJECTED.format("'CaseOpened', 'RefundEscalated', 'ProposalRefused'")},
    contacts (customer_id, conversation_id, at, needed_a_person, counts) AS (
        SELECT r.customer_id, coalesce(conversation_id, refund_id), r.proposed_at,
               r.tier = 'review' OR refund_id IN (
                   SELECT data ->> 'refund_id' FROM unprojected WHERE name = 'RefundEscalated'),
               {_IN_CATEGORY}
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

WAITS = f"""
    SELECT week, tier, count(*), percentile_cont(ARRAY[0.5, 0.9]) WITHIN GROUP (ORDER BY seconds)
    FROM (SELECT {_week("o.proposed_at")}, o.tier, date_part('epoch', paid_at - o.proposed_at) AS seconds
          FROM ledger.observations o JOIN ledger.refunds r USING (refund_id)
          JOIN ({_PAID}) p USING (refund_id)
          WHERE status = 'succeeded' AND {_within("o.proposed_at")} AND {_IN_CATEGORY}) paid
    GROUP BY tier, ROLLUP (week) ORDER BY tier"""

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

CUSTOMERS = f"""
    SELECT week, count(*), count(*) FILTER (WHERE refunds > 0), sum(refunds)::bigint
    FROM (SELECT week, sum(refunds) AS refunds FROM {_ORDERS} WHERE {_within("placed_at")}
          GROUP BY customer_id, ROLLUP (week)) customers
    GROUP BY week"""

COSTS = f"""
    SELECT week, currency, count(*), sum(refunded) FROM {_ORDERS} WHERE {_within("placed_at")}
    GROUP BY currency, ROLLUP (week) ORDER BY currency"""

_AUTO_REFUNDED = "ledger.orders JOIN ledger.observations USING (order_id) WHERE tier = 'auto'"
OLDEST_AUTO_REFUNDED = f"SELECT min(placed_at) FROM {_AUTO_REFUNDED}"
AUTO_REFUNDS = f"SELECT count(*) FROM {_AUTO_REFUNDED} AND {_within('placed_at')}"

BEFORE_AND_AFTER = f"""
    SELECT currency, count(*) FILTER (WHERE before), sum(refunded) FILTER (WHERE before),
           count(*) FILTER (WHERE NOT before), sum(refunded) FILTER (WHERE NOT before)
    FROM (SELECT currency, refunded, placed_at < %(baseline_end)s AS before FROM {_ORDERS}
          WHERE placed_at >= %(baseline_start)s
            AND (placed_at < %(baseline_end)s OR {_within("placed_at")})) compared
    GROUP BY currency HAVING bool_or(before) AND bool_or(NOT before) ORDER BY currency"""
