"""Closing a month: its figures, and a digest of every stream's head for finance to keep elsewhere."""

import hashlib
import json
from typing import NamedTuple

from ledger.domain.common.errors import Refused
from ledger.domain.streams.administration import (
    Administration,
    Figures,
    ListedFigures,
    MonthClosed,
    ProviderFigures,
)
from ledger.finance import figures, periods
from ledger.store import unreadable
from ledger.store.connection import Connection
from ledger.store.queries import heads
from ledger.store.store import Store
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping


class Summary(NamedTuple):
    figures: dict[str, Figures]
    providers: tuple[ProviderFigures, ...] | None
    listed: tuple[ListedFigures, ...]
    fees: dict[str, int]


def closed_by(admin: Administration, month: str) -> MonthClosed | None:
    """The month's own close, or the first later one, which closed it too."""
    first = min((name for name in admin.closings if name >= month), default=None)
    return admin.closings[first] if first else None


def preview(store: Store, month: str, skipping: Skipping = STRICT) -> Summary:
    with store.snapshot() as transaction:
        admin = transaction.context.admin
        if closed := admin.closings.get(month):
            # Nothing is ever posted into a closed month, so its fees need not be written down.
            fees = figures.fees(
                transaction.connection, admin, periods.Period(closed.starts_at, closed.ends_at)
            )
            return Summary(closed.figures, closed.providers, closed.listed, fees)
        period = periods.month(month, admin)
        meet_unreadable_orders(transaction, period, skipping)
        return _summary(transaction.connection, admin, period)


def meet_unreadable_orders(
    transaction: Transaction, period: periods.Period, skipping: Skipping = STRICT
) -> None:
    """No refund or dispute can be booked on such an order, so only a closed month is known to be whole."""
    if not any(period.end <= closed.ends_at for closed in transaction.context.admin.closings.values()):
        unreadable.meet_known_orders(transaction.connection, skipping)


def _summary(connection: Connection, admin: Administration, period: periods.Period) -> Summary:
    return Summary(
        figures.owed(connection, admin, period),
        figures.by_provider(connection, admin, period),
        figures.listed(connection, admin, period),
        figures.fees(connection, admin, period),
    )


def close(store: Store, month: str) -> MonthClosed:
    """Closing a month again returns the same close."""

    def work(transaction: Transaction) -> MonthClosed:
        # With this lock, every booking is either committed by now or will be recorded after the close.
        transaction.lock_administration()
        connection, admin, now = transaction.flush(), transaction.context.admin, transaction.context.now
        period = periods.month(month, admin)
        if month in admin.closings:
            return admin.closings[month]
        if now < period.end:
            raise Refused("month_open", f"{month} has not ended. `close {month} --preview` shows it so far.")
        if later := closed_by(admin, month):
            raise Refused("month_closed", f"{month} was closed along with {later.month}. Use --preview.")
        meet_unreadable_orders(transaction, period)
        heads.keep_for_close(connection, month)
        summary = _summary(connection, admin, period)
        closed = MonthClosed(
            at=now,
            month=month,
            starts_at=period.start,
            ends_at=period.end,
            policy_version=admin.policy_version,
            digest="",
            figures=summary.figures,
            providers=summary.providers,
            listed=summary.listed,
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
    for head in heads.at_close(connection, closed.month):
        digest.add(*head)
    terms = [moment.isoformat() for moment in (closed.starts_at, closed.ends_at, closed.at)]
    for currency, row in sorted(closed.figures.items()):
        terms.append(f"{currency} {row.opening} {row.approved} {row.paid} {row.reversed} {row.closing}")
    if closed.providers is not None:
        terms.append(json.dumps([*map(_terms, closed.providers), *map(_terms, closed.listed)]))
    digest.add(closed.month, closed.policy_version, " ".join(terms))
    return str(digest)


def _terms(row: ProviderFigures | ListedFigures) -> tuple[str | int, ...]:
    """Spelt out, so that a field which is added later changes no digest that finance has kept."""
    if isinstance(row, ListedFigures):
        return row.currency, row.proved, row.in_doubt
    return row.provider, row.currency, row.ours, row.made_elsewhere, row.came_back, row.disputes, row.total
