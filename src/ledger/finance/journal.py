"""Balanced double entries, each dated by when it happened unless that month had been closed."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.domain.administration import Administration
from ledger.domain.bookings import CREDIT, Booking
from ledger.domain.policy import Accounting
from ledger.finance.periods import Period, day_after
from ledger.store.store import Store

# A booking that was recorded after its month was closed is posted when it was recorded.
POSTED = """
    (SELECT *, CASE WHEN EXISTS (
         SELECT FROM unnest(%(ends)s::timestamptz[], %(closes)s::timestamptz[]) AS closing (ends, closes)
         WHERE happened_at < ends AND recorded_at > closes
     ) THEN recorded_at ELSE happened_at END AS posted_at
     FROM ledger.bookings) AS posted
"""


class Entry(NamedTuple):
    """A posting is an account and an amount: positive for a debit, negative for a credit."""

    entry_id: str
    day: date
    happened_at: datetime
    booking: Booking
    postings: list[tuple[str, int]]


def posting_parameters(admin: Administration, period: Period) -> dict[str, object]:
    closings = admin.closings.values()
    return {
        "ends": [each.ends_at for each in closings],
        "closes": [each.at for each in closings],
    } | period._asdict()


def entries(store: Store, period: Period) -> Iterator[Entry]:
    query = (
        f"SELECT posted_at, {', '.join(Booking._fields)} FROM {POSTED}"
        " WHERE posted_at >= %(start)s AND posted_at < %(end)s"
        " ORDER BY posted_at, order_id, version, provider"
    )
    with store.snapshot() as transaction, transaction.connection.cursor("journal") as cursor:
        admin, cursor.itersize = transaction.context.admin, 2_000
        for posted_at, *row in cursor.execute(query.encode(), posting_parameters(admin, period)):
            booking, accounting = Booking(*row), _accounting_at(admin, posted_at)
            zone = ZoneInfo(accounting.time_zone)
            entry_id = f"{booking.refund_id}-{booking.version}-{booking.kind}"
            day, happened_at = posted_at.astimezone(zone).date(), booking.happened_at.astimezone(zone)
            # A change of time zone must not date an entry back into a closed month.
            day = max(
                [
                    day,
                    *(day_after(each.month) for each in admin.closings.values() if each.ends_at <= posted_at),
                ]
            )
            yield Entry(entry_id, day, happened_at, booking, _postings(booking, accounting))


def _accounting_at(admin: Administration, posted_at: datetime) -> Accounting:
    """A closed month keeps the accounts and the time zone that it was closed with."""
    versions = (closing.policy_version for closing in admin.closings.values() if posted_at < closing.ends_at)
    return admin.policies[next(versions, admin.policy_version)].policy.accounting


def _postings(booking: Booking, accounts: Accounting) -> list[tuple[str, int]]:
    if booking.provider:
        return [
            (accounts.liability, booking.amount),
            (_paid_from(booking.provider, accounts), -booking.amount),
        ]
    postings = [
        (accounts.net, booking.net),
        (accounts.tax, booking.tax),
        (accounts.shipping, booking.shipping),
    ]
    return [
        (account, amount) for account, amount in (*postings, (accounts.liability, -booking.amount)) if amount
    ]


def _paid_from(provider: str, accounts: Accounting) -> str:
    parent, chosen = accounts.cash, accounts.cash_by_provider
    if provider.startswith(CREDIT):
        parent, chosen, provider = accounts.credit, accounts.credit_by_method, provider.removeprefix(CREDIT)
    return chosen.get(provider, f"{parent}:{re.sub('[^a-z0-9_]+', '_', provider)}")
