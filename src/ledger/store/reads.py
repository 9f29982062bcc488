"""The payments to read from their provider, and how far each account's changes have been followed."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ledger.domain.events import Event, OrderRecorded, PaymentRead
from ledger.domain.provider import STRIPE
from ledger.store.batch import Batch
from ledger.store.connection import Connection

_HINT = """
    INSERT INTO ledger.due_reads (order_id, payment, provider)
    SELECT order_id, reference, coalesce(%s, provider) FROM ledger.payments
    WHERE {} ORDER BY order_id, reference
    ON CONFLICT (order_id, payment, provider) DO UPDATE SET hint = excluded.hint, due_at = now(), attempts = 0
"""
_HINT_PAYMENT = _HINT.format("order_id = %s AND reference = %s")


class DueRead(NamedTuple):
    order_id: str
    payment: str
    hint: int
    provider: str | None = None


class Cursor(NamedTuple):
    provider: str
    account: str
    synced_to: datetime
    now: datetime


def follow_up(batch: Batch, order_id: str, events: Sequence[Event]) -> None:
    for event in events:
        if isinstance(event, PaymentRead):
            # An older reading may have been recorded after a newer one. Reading again puts that right.
            batch.add(_HINT_PAYMENT % ("$1", "$2", "$3"), event.via, order_id, event.payment)
        elif isinstance(event, OrderRecorded):
            for account in {p.account or "" for p in event.order.payments if p.provider == STRIPE}:
                batch.add(
                    "INSERT INTO ledger.sync_cursors VALUES ($1, $2) ON CONFLICT DO NOTHING", STRIPE, account
                )


def hint_payment(connection: Connection, order_id: str, payment: str, via: str | None = None) -> None:
    connection.execute(_HINT_PAYMENT, [via, order_id, payment])


def hint(connection: Connection, provider: str, references: Collection[str]) -> int:
    """Returns how many of the references are payments that the ledger knows."""
    # Stripe refunds only its own payments. The shop's methods can pay out against any.
    statement = _HINT.format("reference = ANY(%s) AND (provider = %s OR %s)")
    return connection.execute(statement, [provider, list(references), provider, provider != STRIPE]).rowcount


def hint_account(connection: Connection, provider: str, account: str) -> None:
    connection.execute(_HINT.format("provider = %s AND account = %s"), [None, provider, account])


def take(connection: Connection, providers: Collection[str]) -> DueRead | None:
    """Taking a read postpones it, for longer each time, so one that fails or is abandoned comes back."""
    row = connection.execute(
        """UPDATE ledger.due_reads
           SET attempts = attempts + 1, due_at = now() + interval '5 seconds' * power(2, least(attempts, 12))
           WHERE (order_id, payment, provider) = (
               SELECT order_id, payment, provider FROM ledger.due_reads
               WHERE due_at <= now() AND provider = ANY(%s)
               ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING order_id, payment, hint, provider""",
        [list(providers)],
    ).fetchone()
    return DueRead(*row) if row else None


def finish(connection: Connection, read: DueRead) -> None:
    # A hint that came during the reading has a new number, and stays.
    connection.execute(
        "DELETE FROM ledger.due_reads WHERE (order_id, payment, hint) = (%s, %s, %s)", read[:3]
    )


def newest_hint(connection: Connection) -> int:
    [(newest,)] = connection.execute("SELECT coalesce(max(hint), 0) FROM ledger.due_reads")
    return int(newest)


def outstanding(connection: Connection, providers: Collection[str], after: int, until: int) -> list[DueRead]:
    """A page of reads, due or postponed alike, in the order in which they were asked for."""
    rows = connection.execute(
        "SELECT order_id, payment, hint, provider FROM ledger.due_reads"
        " WHERE provider = ANY(%s) AND hint > %s AND hint <= %s ORDER BY hint LIMIT 500",
        [list(providers), after, until],
    )
    return [DueRead(*row) for row in rows]


def take_cursors(connection: Connection, providers: Collection[str], older_than: timedelta) -> list[Cursor]:
    # A new method is followed from the beginning, since this may be a backup from before its first use.
    connection.execute(
        "INSERT INTO ledger.sync_cursors SELECT unnest(%s::text[]), '', 'epoch', 'epoch'"
        " ON CONFLICT DO NOTHING",
        [[provider for provider in providers if provider != STRIPE]],
    )
    rows = connection.execute(
        "UPDATE ledger.sync_cursors SET tried_at = now() WHERE provider = ANY(%s) AND tried_at <= now() - %s"
        " RETURNING provider, account, synced_to, now()",
        [list(providers), older_than],
    )
    return [Cursor(*row) for row in rows]


def advance_cursor(connection: Connection, cursor: Cursor) -> None:
    connection.execute(
        "UPDATE ledger.sync_cursors SET synced_to = %s WHERE provider = %s AND account = %s",
        [cursor.now, cursor.provider, cursor.account],
    )
