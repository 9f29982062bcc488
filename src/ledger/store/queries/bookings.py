"""The bookings that are posted in a period, one by one for the journal and summed for a close."""

import heapq
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from ledger.domain.projections.bookings import Booking
from ledger.domain.projections.external_bookings import ExternalBooking
from ledger.store.connection import Connection
from ledger.store.streams import ORDER

Posted = tuple[datetime, Booking | ExternalBooking]


class PostingPeriod(NamedTuple):
    """`ends` and `closes` say when each closed month ended, and when it was closed.

    A booking that was recorded after its month's close is posted at the time when it was recorded.
    """

    start: datetime
    end: datetime
    ends: list[datetime]
    closes: list[datetime]
    external_since: datetime


class Movement(NamedTuple):
    """A booking against a provider's cash, under the provider's `reference`. Money back is negative."""

    order_id: str
    reference: str
    kind: Literal["ours", "made_elsewhere", "dispute"]
    currency: str
    amount: int
    at: datetime
    by_hand: bool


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
_LISTED = _posted("listed_refunds")
EXTERNAL = f"""(SELECT * FROM {_posted("external_bookings", _HEARD_FIRST)}
                WHERE posted_at >= %(external_since)s) AS posted"""
WITHIN = "posted_at >= %(start)s AND posted_at < %(end)s"

_OWED = f"""
    SELECT currency,
           coalesce(sum(CASE WHEN provider = '' THEN amount ELSE -amount END)
                    FILTER (WHERE posted_at < %(start)s), 0),
           coalesce(sum(amount) FILTER (WHERE posted_at >= %(start)s AND provider = ''), 0),
           coalesce(sum(amount) FILTER (WHERE posted_at >= %(start)s AND kind = 'paid'), 0),
           coalesce(-sum(amount) FILTER (WHERE posted_at >= %(start)s AND kind = 'reversed'), 0)
    FROM {OURS} WHERE posted_at < %(end)s GROUP BY currency ORDER BY currency
"""
_LEFT_PROVIDERS = f"""
    SELECT provider, currency, kind, booked_to, sum(amount)::bigint FROM (
        SELECT provider, currency, kind, '' AS booked_to, amount FROM {OURS}
        WHERE {WITHIN} AND provider <> ''
        UNION ALL
        SELECT provider, currency, kind, booked_to, amount FROM {EXTERNAL} WHERE {WITHIN}
    ) AS movements GROUP BY provider, currency, kind, booked_to, amount > 0
"""
_CHOSEN = f"{WITHIN} AND (%(orders)s::text[] IS NULL OR posted.order_id = ANY(%(orders)s))"
# Our own booking names only the refund. Its event names the leg, which has the provider's reference.
_MOVEMENTS = f"""
    SELECT posted.order_id, coalesce(receipts.reference, refund_id), 'ours', currency, amount, posted_at,
           coalesce((ledger.fields(data) -> 'receipt' ->> 'by_hand')::boolean, false)
    FROM {OURS}
    JOIN ledger.events ON stream = '{ORDER}' || posted.order_id AND events.version = posted.version
    LEFT JOIN ledger.receipts ON leg_id = ledger.fields(data) ->> 'leg_id'
    WHERE {_CHOSEN} AND provider = ANY(%(accounts)s)
    UNION ALL
    SELECT order_id, reference,
           CASE kind WHEN 'traced' THEN 'ours' WHEN 'came_back' THEN 'made_elsewhere' ELSE kind END,
           currency, amount * sign, posted_at, false
    FROM {EXTERNAL}, LATERAL (VALUES (provider, 1), (booked_to, -1)) AS side (account, sign)
    WHERE {_CHOSEN} AND account = ANY(%(accounts)s)
"""
_FEES = f"""
    SELECT currency, sum(fees)::bigint FROM {OURS} WHERE {WITHIN}
    GROUP BY currency HAVING sum(fees) <> 0 ORDER BY currency
"""
_LISTED_SUMS = f"""
    SELECT currency, sum(proved)::bigint, sum(in_doubt)::bigint
    FROM {_LISTED} WHERE {WITHIN} GROUP BY currency ORDER BY currency
"""
_OURS_IN_ORDER = (
    f"SELECT posted_at, {', '.join(Booking._fields)} FROM {OURS} WHERE {WITHIN}"
    " ORDER BY posted_at, order_id, version, provider"
)
_EXTERNAL_IN_ORDER = (
    f"SELECT posted_at, {', '.join(ExternalBooking._fields)} FROM {EXTERNAL} WHERE {WITHIN}"
    " ORDER BY posted_at, order_id, version, provider, reference, amount DESC"
)


def owed(
    connection: Connection, period: PostingPeriod
) -> list[tuple[str, Decimal, Decimal, Decimal, Decimal]]:
    """For each currency: what was owed at the start, and what was approved, paid and reversed since."""
    return connection.execute(_OWED.encode(), period._asdict()).fetchall()


def fees_kept(connection: Connection, period: PostingPeriod) -> dict[str, int]:
    return dict(connection.execute(_FEES.encode(), period._asdict()).fetchall())


def paid_by_providers(connection: Connection, period: PostingPeriod) -> list[tuple[str, str, str, str, int]]:
    """Provider, currency, kind, `booked_to` and sum. Money out and money back are summed apart."""
    return connection.execute(_LEFT_PROVIDERS.encode(), period._asdict()).fetchall()


def movements(
    connection: Connection, period: PostingPeriod, accounts: list[str], orders: list[str] | None = None
) -> list[Movement]:
    parameters = period._asdict() | {"accounts": accounts, "orders": orders}
    return [Movement(*row) for row in connection.execute(_MOVEMENTS.encode(), parameters)]


def listed_by_the_shop(connection: Connection, period: PostingPeriod) -> list[tuple[str, int, int]]:
    """For each currency: the sum that is proved, and the sum that is in doubt."""
    return connection.execute(_LISTED_SUMS.encode(), period._asdict()).fetchall()


@contextmanager
def in_posting_order(connection: Connection, period: PostingPeriod) -> Iterator[Iterator[Posted]]:
    """Each booking with the time of its posting. In flat memory, so it needs a transaction."""
    with connection.cursor("ours") as ours, connection.cursor("external") as external:
        ours.itersize = external.itersize = 2_000
        ours.execute(_OURS_IN_ORDER.encode(), period._asdict())
        external.execute(_EXTERNAL_IN_ORDER.encode(), period._asdict())
        both: list[Iterator[Posted]] = [
            ((posted_at, Booking(*row)) for posted_at, *row in ours),
            ((posted_at, ExternalBooking(*row)) for posted_at, *row in external),
        ]
        yield iter(heapq.merge(*both, key=lambda each: each[0]))
