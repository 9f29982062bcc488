"""Notifications for the shop, saved with the events that cause them and kept until they are delivered."""

import json
import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from ledger.domain.projections.notices import Notice
from ledger.store.batch import Write
from ledger.store.connection import Connection

_ADD = """INSERT INTO ledger.notifications (message_id, body)
          SELECT * FROM json_to_recordset($1) AS message (message_id text, body text)"""


class Message(NamedTuple):
    message_id: str
    body: str


def add(notices: Iterable[Notice], version: int) -> Write:
    bodies = (
        {"type": notice.type, "timestamp": notice.at.isoformat(), "data": notice.data | {"version": version}}
        for notice in notices
    )
    return Write(
        _ADD, [{"message_id": f"msg_{secrets.token_hex(12)}", "body": json.dumps(body)} for body in bodies]
    )


def take(connection: Connection, first_retry: timedelta) -> Message | None:
    """Taking a message postpones it, for longer each time, so one that fails or is abandoned comes back."""
    row = connection.execute(
        """UPDATE ledger.notifications
           SET attempts = attempts + 1,
               due_at = now() + least(%s * power(2, least(attempts, 20)), interval '1 hour')
           WHERE message_id = (SELECT message_id FROM ledger.notifications WHERE due_at <= now()
                               ORDER BY due_at, position LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING message_id, body""",
        [first_retry],
    ).fetchone()
    return Message(*row) if row else None


def delivered(connection: Connection, message: Message) -> None:
    connection.execute("DELETE FROM ledger.notifications WHERE message_id = %s", [message.message_id])
