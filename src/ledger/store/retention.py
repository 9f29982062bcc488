"""How long each table keeps its rows, and the one place that deletes those whose time is up.

A row that guards against a replay must outlast whatever could be replayed.
"""

from collections import Counter
from datetime import timedelta
from enum import Enum
from typing import NamedTuple

from ledger.store.connection import Connection

ROWS_PER_BATCH = 1_000
BATCHES_PER_RUN = 20


class Kept(Enum):
    """Why time alone deletes nothing."""

    RECORD = "It is the record, or finance needs it."
    PROJECTION = "It follows from the events, and `verify` would miss a row."
    UNTIL_ERASED = "It goes when its customer is erased, or with the turn or the quote that it belongs to."
    UNTIL_DONE = "It is work to do, and goes when that is done."
    FIXED = "It has one row for each of a few things."


class Expires(NamedTuple):
    """A row goes `after` the time in its column `since`, if it then meets the `condition`."""

    after: timedelta
    since: str
    condition: str = "true"
    with_personal_data: bool = False  # Its `digest` names the words, which go with it.
    is_a_loss: str = "false"  # Whether somebody should hear that it went.


_SETTLED = """EXISTS (SELECT FROM ledger.refunds AS refund
                      WHERE refund.refund_id = own.refund_id AND NOT is_open AND refund.queue IS NULL)"""
_PROJECTIONS = """heads payments refunds quotes discrepancies cases auto_budget category_budget
    bookings external_bookings listed_refunds transfers receipts observations orders evidence strikes flags
    category_charges past_decisions past_batches"""

RETENTION: dict[str, Kept | Expires] = {
    **dict.fromkeys(("events", "closed_heads", "reconciliations", "bridges"), Kept.RECORD),
    **dict.fromkeys(_PROJECTIONS.split(), Kept.PROJECTION),
    **dict.fromkeys(("personal_data", "marks"), Kept.UNTIL_ERASED),
    **dict.fromkeys(("due_reads", "wake_ups", "unreadable_streams"), Kept.UNTIL_DONE),
    **dict.fromkeys(("migrations", "sync_cursors", "contacts", "last_runs", "slack_enrolments"), Kept.FIXED),
    # With no endpoint, none is ever tried, and none is missed.
    "notifications": Expires(timedelta(days=7), "created_at", is_a_loss="attempts > 0"),
    "conversations": Expires(timedelta(days=30), "updated_at"),
    "turns": Expires(timedelta(days=30), "at", "NOT is_kept", with_personal_data=True),
    "unconfirmed_quotes": Expires(timedelta(days=30), "expires_at", with_personal_data=True),
    "hourly_counts": Expires(timedelta(days=1), "since"),
    # The row is what makes a sign-in link work only once, and a link is good for four hours at most.
    "sign_ins": Expires(timedelta(hours=12), "expires_at"),
    "claims": Expires(timedelta(days=1), "expires_at"),
    # One that was never tried stays, however long the service was down, so that its person is told.
    "slack_clicks": Expires(timedelta(days=7), "created_at", "step = 'done' OR attempts > 10"),
    # Also one that Slack has refused to update. Without its row, a refund that waits would be posted again.
    "slack_messages": Expires(
        timedelta(days=30), "changed_at", f"(is_settled OR attempts > 10) AND {_SETTLED}"
    ),
}


def drop_expired(connection: Connection) -> Counter[str]:
    """Returns the losses of each table. Each batch commits alone, and a backlog is left for the next run."""
    losses: Counter[str] = Counter()
    for table, rule in RETENTION.items():
        if isinstance(rule, Expires):
            for _ in range(BATCHES_PER_RUN):
                [(dropped, lost)] = connection.execute(_batch(table, rule), [rule.after, ROWS_PER_BATCH])
                losses[table] += lost
                if dropped < ROWS_PER_BATCH:
                    break
    return +losses


def _batch(table: str, rule: Expires) -> bytes:
    """A row that somebody holds is passed over: they may be about to renew it."""
    words = (
        ", words AS (DELETE FROM ledger.personal_data WHERE digest = ANY(ARRAY(SELECT digest FROM dropped)))"
    )
    return f"""
        WITH dropped AS (
            DELETE FROM ledger.{table} WHERE ctid = ANY(ARRAY(
                SELECT ctid FROM ledger.{table} AS own WHERE {rule.since} < now() - %s AND ({rule.condition})
                LIMIT %s FOR UPDATE SKIP LOCKED))
            RETURNING *){words if rule.with_personal_data else ""}
        SELECT count(*), count(*) FILTER (WHERE {rule.is_a_loss}) FROM dropped""".encode()
