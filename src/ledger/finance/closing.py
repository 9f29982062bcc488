"""Closing a month: its figures, and a digest of every stream's head for finance to keep elsewhere."""

import hashlib

from ledger.domain.administration import Administration, Figures, MonthClosed
from ledger.domain.errors import Refused
from ledger.finance import periods
from ledger.finance.journal import POSTED, posting_parameters
from ledger.store.connection import Connection, scan
from ledger.store.store import Store
from ledger.store.transaction import Transaction

_FIGURES = f"""
    SELECT currency,
           coalesce(sum(CASE WHEN provider = '' THEN amount ELSE -amount END)
                    FILTER (WHERE posted_at < %(start)s), 0),
           coalesce(sum(amount) FILTER (WHERE posted_at >= %(start)s AND provider = ''), 0),
           coalesce(sum(amount) FILTER (WHERE posted_at >= %(start)s AND kind = 'paid'), 0),
           coalesce(-sum(amount) FILTER (WHERE posted_at >= %(start)s AND kind = 'reversed'), 0)
    FROM {POSTED} WHERE posted_at < %(end)s GROUP BY currency ORDER BY currency
"""


def figures(connection: Connection, admin: Administration, period: periods.Period) -> dict[str, Figures]:
    found = {}
    for currency, *sums in connection.execute(_FIGURES.encode(), posting_parameters(admin, period)):
        opening, approved, paid, reversed_ = map(int, sums)
        closing = opening + approved - paid + reversed_
        found[currency] = Figures(
            opening=opening, approved=approved, paid=paid, reversed=reversed_, closing=closing
        )
    return found


def preview(store: Store, month: str) -> dict[str, Figures]:
    with store.snapshot() as transaction:
        admin = transaction.context.admin
        if month in admin.closings:
            return admin.closings[month].figures
        return figures(transaction.connection, admin, periods.month(month, admin))


def close(store: Store, month: str) -> MonthClosed:
    """Closing a month again returns the same close."""

    def work(transaction: Transaction) -> MonthClosed:
        # With this lock, every booking is either committed by now or will be recorded after the close.
        transaction.lock_administration()
        connection, admin, now = transaction.connection, transaction.context.admin, transaction.context.now
        period = periods.month(month, admin)
        if month in admin.closings:
            return admin.closings[month]
        if now < period.end:
            raise Refused("month_open", f"{month} has not ended. `close {month} --preview` shows it so far.")
        if month < max(admin.closings, default=""):
            raise Refused(
                "month_closed", f"{month} was closed along with {max(admin.closings)}. Use --preview."
            )
        connection.execute(
            "INSERT INTO ledger.closed_heads SELECT %s, stream, version, hash FROM ledger.heads", [month]
        )
        closed = MonthClosed(
            at=now,
            month=month,
            starts_at=period.start,
            ends_at=period.end,
            policy_version=admin.policy_version,
            figures=figures(connection, admin, period),
            digest="",
        )
        closed = closed.model_copy(update={"digest": digest_of(connection, closed)})
        transaction.save_administration([closed])
        return closed

    return store.write(work)


class HeadsDigest:
    """SHA-256 of a line for each stream, in byte order: its name, last version and hash, with tabs."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, stream: str, version: int, head: str) -> None:
        self._hash.update(f"{stream}\t{version}\t{head}\n".encode())

    def __str__(self) -> str:
        return self._hash.hexdigest()


def digest_of(connection: Connection, closed: MonthClosed) -> str:
    """The close's own terms count as a last head, or they could be rewritten under the same digest."""
    digest = HeadsDigest()
    query = "SELECT stream, version, hash FROM ledger.closed_heads WHERE month = %s ORDER BY stream"
    for head in scan(connection, query, closed.month):
        digest.add(*head)
    terms = [moment.isoformat() for moment in (closed.starts_at, closed.ends_at, closed.at)]
    for currency, row in sorted(closed.figures.items()):
        terms.append(f"{currency} {row.opening} {row.approved} {row.paid} {row.reversed} {row.closing}")
    digest.add(closed.month, closed.policy_version, " ".join(terms))
    return str(digest)
