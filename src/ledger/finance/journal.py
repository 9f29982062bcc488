"""Balanced double entries, for the ledger's own refunds and for what else left a provider."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.domain.policy.rules import Accounting
from ledger.domain.projections.bookings import Booking
from ledger.domain.projections.cash_accounts import CREDIT
from ledger.domain.projections.external_bookings import ExternalBooking
from ledger.domain.streams.administration import Administration
from ledger.finance import posting
from ledger.finance.closing import meet_unreadable_orders
from ledger.finance.periods import Period, day_after
from ledger.store.queries import bookings
from ledger.store.store import Store

Postings = list[tuple[str, int]]


class Entry(NamedTuple):
    """A posting is an account and an amount: positive for a debit, negative for a credit.

    `refund_id` is the provider's id where the entry is for a refund or a dispute that the provider told of.
    """

    entry_id: str
    day: date
    happened_at: datetime
    kind: str
    order_id: str
    refund_id: str
    currency: str
    postings: Postings


def entries(store: Store, period: Period) -> Iterator[Entry]:
    with store.snapshot() as transaction:
        admin = transaction.context.admin
        meet_unreadable_orders(transaction, period)
        with bookings.in_posting_order(transaction.connection, posting.period_of(admin, period)) as posted:
            for posted_at, booking in posted:
                yield _entry(admin, posted_at, booking)


def _entry(admin: Administration, posted_at: datetime, booking: Booking | ExternalBooking) -> Entry:
    accounting = _accounting_at(admin, posted_at)
    zone = ZoneInfo(accounting.time_zone)
    if isinstance(booking, Booking):
        name = refund_id = booking.refund_id
        postings = _postings(booking, accounting)
    else:
        name, refund_id = f"{booking.provider}:{booking.reference}", booking.reference
        postings = _external_postings(booking, accounting)
    # A change of time zone must not date an entry back into a closed month.
    after_closes = (day_after(each.month) for each in admin.closings.values() if each.ends_at <= posted_at)
    return Entry(
        entry_id=f"{name}-{booking.version}-{booking.kind}",
        day=max([posted_at.astimezone(zone).date(), *after_closes]),
        happened_at=booking.happened_at.astimezone(zone),
        kind=booking.kind,
        order_id=booking.order_id,
        refund_id=refund_id,
        currency=booking.currency,
        postings=postings,
    )


def _accounting_at(admin: Administration, posted_at: datetime) -> Accounting:
    """A closed month keeps the accounts and the time zone that it was closed with."""
    versions = (closing.policy_version for closing in admin.closings.values() if posted_at < closing.ends_at)
    return admin.policies[next(versions, admin.policy_version)].policy.accounting


def _postings(booking: Booking, accounts: Accounting) -> Postings:
    if booking.provider:
        return [
            (accounts.liability, booking.amount),
            (_paid_from(booking.provider, accounts), -booking.amount),
        ]
    postings = [
        (accounts.net, booking.net),
        (accounts.tax, booking.tax),
        (accounts.shipping, booking.shipping),
        (accounts.overpayments, booking.overpaid),
        (accounts.fees, -booking.fees),
        (accounts.liability, -booking.amount),
    ]
    return [(account, amount) for account, amount in postings if amount]


def _external_postings(booking: ExternalBooking, accounts: Accounting) -> Postings:
    if booking.kind == "traced":
        account = _paid_from(booking.booked_to, accounts)
    else:
        account = accounts.disputes if booking.kind == "dispute" else accounts.made_elsewhere
    return [(account, booking.amount), (_paid_from(booking.provider, accounts), -booking.amount)]


def _paid_from(provider: str, accounts: Accounting) -> str:
    parent, chosen = accounts.cash, accounts.cash_by_provider
    if provider.startswith(CREDIT):
        parent, chosen, provider = accounts.credit, accounts.credit_by_method, provider.removeprefix(CREDIT)
    return chosen.get(provider, f"{parent}:{re.sub('[^a-z0-9_]+', '_', provider)}")
