"""What the books posted as refunded in a period, by who approved it and what it was for."""

from typing import NamedTuple

from ledger.store.queries.bookings import EXTERNAL, OURS, WITHIN, PostingPeriod
from ledger.store.queries.metrics import IN_CATEGORY, Scope, rows


class Payments(NamedTuple):
    """Of an automatic refund, staff may still have `handled` the goods or the payment, or `audited` it."""

    currency: str
    reason: str
    product: str
    is_automatic: bool
    approver: str | None
    handled: bool
    audited: bool
    refunds: int
    paid: int
    came_back: int


# It follows from the posting date, and is far cheaper to test.
_NEAR = "happened_at < %(end)s AND greatest(happened_at, recorded_at) >= %(start)s"

_APPROVER = """SELECT ledger.fields(data) ->> 'by' FROM ledger.events
    WHERE stream = 'order:' || r.order_id AND name = 'RefundApproved'
      AND ledger.fields(data) ->> 'refund_id' = r.refund_id
    ORDER BY version DESC LIMIT 1"""

_THROUGH_THE_LEDGER = f"""
    WITH moved AS MATERIALIZED (
        SELECT order_id, refund_id, sum(greatest(amount, 0)) AS paid, -sum(least(amount, 0)) AS came_back
        FROM {OURS} WHERE kind IN ('paid', 'reversed') AND {_NEAR} AND {WITHIN}
        GROUP BY order_id, refund_id),
    acted_on AS MATERIALIZED (
        SELECT DISTINCT ledger.fields(data) ->> 'refund_id' AS refund_id FROM ledger.events
        WHERE name = 'CommandAccepted' AND stream IN (SELECT 'order:' || order_id FROM moved)
          AND ledger.fields(data) ->> 'action' <> 'audit')
    SELECT o.currency, o.reason, o.product, r.tier = 'auto',
           CASE WHEN r.tier <> 'auto' THEN ({_APPROVER}) END,
           acted_on.refund_id IS NOT NULL OR r.queue IS NOT NULL, o.chance > 0,
           count(*) FILTER (WHERE paid > 0), sum(paid)::bigint, sum(came_back)::bigint
    FROM moved JOIN ledger.refunds r USING (refund_id) JOIN ledger.observations o USING (refund_id)
    LEFT JOIN acted_on USING (refund_id)
    WHERE {IN_CATEGORY} GROUP BY 1, 2, 3, 4, 5, 6, 7"""

_MADE_ELSEWHERE = f"""
    SELECT currency, count(*) FILTER (WHERE paid > 0), sum(paid)::bigint, sum(came_back)::bigint
    FROM (SELECT currency, coalesce(sum(amount) FILTER (WHERE kind = 'made_elsewhere'), 0) AS paid,
                 coalesce(-sum(amount) FILTER (WHERE kind = 'came_back'), 0) AS came_back
          FROM {EXTERNAL} WHERE {_NEAR} AND {WITHIN} GROUP BY currency, provider, reference) each_refund
    WHERE paid <> 0 OR came_back <> 0 GROUP BY currency"""


def through_the_ledger(scope: Scope, period: PostingPeriod) -> list[Payments]:
    return [Payments(*row) for row in rows(scope, _THROUGH_THE_LEDGER, **period._asdict())]


def made_elsewhere(scope: Scope, period: PostingPeriod) -> list[tuple[str, int, int, int]]:
    """For each currency: the count of refunds, the sum paid, and the sum that came back."""
    return rows(scope, _MADE_ELSEWHERE, **period._asdict())
