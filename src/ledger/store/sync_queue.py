"""The payments to read from their provider, and how far each account's changes have been followed."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ledger.domain.order_stream.events import Event, OrderRecorded, PaymentRead
from ledger.domain.orders.provider import NO_TRAITS, Traits
from ledger.store.batch import Batch
from ledger.store.connection import Connection

_HINT = """
    INSERT INTO ledger.due_reads (order_id, payment, provider)
    SELECT order_id, reference, coalesce(%s, provider) FROM ledger.payments
    WHERE {} ORDER BY order_id, reference
    ON CONFLICT (order_id, payment, provider) DO UPDATE SET hint = excluded.hint, due_at = now(), attempts = 0
"""
_HINT_PAYMENT = _HINT.format("order_id = %s AND reference = %s")
_FOLLOW = "INSERT INTO ledger.sync_cursors VALUES ($1, $2) ON CONFLICT DO NOTHING"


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


def follow_up(batch: Batch, order_id: str, events: Sequence[Event], traits: Mapping[str, Traits]) -> None:
    """`traits` has every provider that could be read."""
    hint_one = _HINT_PAYMENT % ("$1", "$2", "$3")
    for event in events:
        if isinstance(event, PaymentRead):
            # An older reading may have been recorded after a newer one. Reading again puts that right.
            batch.add(hint_one, event.via, order_id, event.payment)
        elif isinstance(event, OrderRecorded):
            for payment in event.order.payments:
                if traits.get(payment.provider, NO_TRAITS).own_payments_only:
                    batch.add(_FOLLOW, payment.provider, payment.account or "")
                if payment.capture_unconfirmed and payment.provider in traits:
                    batch.add(hint_one, None, order_id, payment.reference)


def follow(connection: Connection, provider: str) -> None:
    """From now on, if it is not followed yet. What came before is imported."""
    connection.execute(
        "INSERT INTO ledger.sync_cursors VALUES (%s, '', now(), 'epoch') ON CONFLICT DO NOTHING", [provider]
    )


def hint_payment(connection: Connection, order_id: str, payment: str, via: str | None = None) -> None:
    connection.execute(_HINT_PAYMENT, [via, order_id, payment])


def hint(connection: Connection, provider: str, traits: Traits, references: Collection[str]) -> int:
    """Returns how many of the references are payments that the ledger knows."""
    statement = _HINT.format("reference = ANY(%s) AND (provider = %s OR NOT %s)")
    return connection.execute(
        statement, [provider, list(references), provider, traits.own_payments_only]
    ).rowcount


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


def take_cursors(
    connection: Connection, providers: Mapping[str, Traits], older_than: timedelta
) -> list[Cursor]:
    # A method that can pay out against any payment may be named by no order. It is followed from the
    # beginning, since this may be a backup from before its first use.
    connection.execute(
        "INSERT INTO ledger.sync_cursors SELECT unnest(%s::text[]), '', 'epoch', 'epoch'"
        " ON CONFLICT DO NOTHING",
        [[name for name, traits in providers.items() if not traits.own_payments_only]],
    )
    rows = connection.execute(
        "UPDATE ledger.sync_cursors SET tried_at = now() WHERE provider = ANY(%s) AND tried_at <= now() - %s"
        " RETURNING provider, account, synced_to, now()",
        [list(providers), older_than],
    )
    return [Cursor(*row) for row in rows]


def followed_accounts(connection: Connection, providers: Collection[str]) -> list[tuple[str, str]]:
    query = "SELECT provider, account FROM ledger.sync_cursors WHERE provider = ANY(%s)"
    return [(provider, account) for provider, account in connection.execute(query, [list(providers)])]


def advance_cursor(connection: Connection, cursor: Cursor) -> None:
    connection.execute(
        "UPDATE ledger.sync_cursors SET synced_to = %s WHERE provider = %s AND account = %s",
        [cursor.now, cursor.provider, cursor.account],
    )
