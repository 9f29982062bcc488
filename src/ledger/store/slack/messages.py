"""Which messages are out of date. That is read off the ledger, so a decision writes nothing for Slack."""

from datetime import timedelta
from typing import NamedTuple

from ledger.store.connection import Connection
from ledger.store.slack import LEASE
from ledger.store.streams import ADMIN, CUSTOMER, ORDER

# Goods that are on their way back wait for nobody in the channel.
QUEUES = ("review", "blocked", "payout", "stuck", "owed")

# While a refund waits, its message also depends on an erasure, the policy, and whose key is revoked.
_HEADS = f"""(SELECT string_agg(hash, ' ' ORDER BY stream) FROM ledger.heads WHERE stream IN (
    '{ORDER}' || refund.order_id,
    CASE WHEN refund.queue IS NOT NULL THEN '{CUSTOMER}' || refund.customer_id END,
    CASE WHEN refund.queue IS NOT NULL THEN '{ADMIN}' END))"""


class Message(NamedTuple):
    """`queue` and `digest` are what Slack was last shown. `heads` are the ledger's when this was taken."""

    refund_id: str
    channel: str | None
    ts: str | None
    queue: str | None
    digest: str | None
    attempts: int
    heads: str


def add_waiting(connection: Connection) -> None:
    """They are due in the order in which they were proposed."""
    connection.execute(
        """INSERT INTO ledger.slack_messages (refund_id, due_at)
           SELECT refund_id, least(proposed_at, now()) FROM ledger.refunds AS refund
           WHERE queue = ANY(%s)
             AND NOT EXISTS (SELECT FROM ledger.slack_messages WHERE refund_id = refund.refund_id)
           ORDER BY refund_id ON CONFLICT DO NOTHING""",
        [list(QUEUES)],
    )


def mark_outdated(connection: Connection, settled: bool) -> None:
    connection.execute(
        f"""UPDATE ledger.slack_messages SET due_at = now(), changed_at = now() WHERE refund_id IN (
                SELECT refund_id FROM ledger.slack_messages AS message
                JOIN ledger.refunds AS refund USING (refund_id)
                WHERE {"" if settled else "NOT"} is_settled AND due_at IS NULL AND message.heads <> {_HEADS}
                FOR UPDATE OF message SKIP LOCKED)"""
    )


def take(connection: Connection) -> Message | None:
    """Those that are posted come first, so that a backlog leaves no buttons on a decided refund."""
    row = connection.execute(
        f"""UPDATE ledger.slack_messages AS message SET attempts = attempts + 1, due_at = now() + %s
            FROM ledger.refunds AS refund
            WHERE refund.refund_id = message.refund_id AND message.refund_id = (
                SELECT refund_id FROM ledger.slack_messages JOIN ledger.refunds USING (refund_id)
                WHERE due_at <= now() ORDER BY ts IS NULL, due_at
                LIMIT 1 FOR UPDATE OF slack_messages SKIP LOCKED)
            RETURNING message.refund_id, channel, ts, message.queue, digest, attempts, {_HEADS}""",
        [LEASE],
    ).fetchone()
    return Message(*row) if row else None


def posted(connection: Connection, refund_id: str, channel: str, ts: str, queue: str | None) -> None:
    connection.execute(
        "UPDATE ledger.slack_messages SET channel = %s, ts = %s, queue = %s WHERE refund_id = %s",
        [channel, ts, queue, refund_id],
    )


def shown(connection: Connection, message: Message, queue: str | None, digest: str, is_settled: bool) -> None:
    connection.execute(
        """UPDATE ledger.slack_messages
           SET queue = %s, digest = %s, heads = %s, is_settled = %s, attempts = 0, due_at = NULL
           WHERE refund_id = %s""",
        [queue, digest, message.heads, is_settled, message.refund_id],
    )


def postpone(connection: Connection, message: Message, wait: timedelta) -> None:
    query = "UPDATE ledger.slack_messages SET due_at = now() + %s WHERE refund_id = %s"
    connection.execute(query, [wait, message.refund_id])


def forget(connection: Connection, message: Message) -> None:
    """If its refund needs a person, now or later, it is posted afresh."""
    connection.execute("DELETE FROM ledger.slack_messages WHERE refund_id = %s", [message.refund_id])
