"""When each booking is posted: when it happened, unless that month had been closed."""

from datetime import datetime

from ledger.domain.streams.administration import Administration
from ledger.finance.periods import BEGINNING, Period


def _posted(table: str, condition: str = "true") -> str:
    return f"""
        (SELECT *, CASE WHEN EXISTS (
             SELECT FROM unnest(%(ends)s::timestamptz[], %(closes)s::timestamptz[]) AS closing (ends, closes)
             WHERE happened_at < ends AND recorded_at > closes
         ) THEN recorded_at ELSE happened_at END AS posted_at
         FROM ledger.{table} AS own WHERE {condition}) AS posted"""


# Each order that shares a payment learns of that payment's refunds and disputes. The first one posts them.
_HEARD_FIRST = """order_id = (
    SELECT order_id FROM ledger.external_bookings
    WHERE (provider, reference) = (own.provider, own.reference) ORDER BY recorded_at, order_id LIMIT 1)"""

OURS = _posted("bookings")
LISTED = _posted("listed_refunds")
EXTERNAL = f"""(SELECT * FROM {_posted("external_bookings", _HEARD_FIRST)}
                WHERE posted_at >= %(external_since)s) AS posted"""
WITHIN = "posted_at >= %(start)s AND posted_at < %(end)s"


def external_since(admin: Administration) -> datetime:
    """Earlier releases closed their months on the ledger's own refunds alone, and so they stay."""
    closings = admin.closings.values()
    return max((each.ends_at for each in closings if each.providers is None), default=BEGINNING)


def parameters(admin: Administration, period: Period) -> dict[str, object]:
    closings = admin.closings.values()
    return {
        "ends": [each.ends_at for each in closings],
        "closes": [each.at for each in closings],
        "external_since": external_since(admin),
    } | period._asdict()
