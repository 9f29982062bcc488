"""Confirmed clicks. Each is decided, and then wakes its workflow or tells its person of the refusal."""

from datetime import timedelta
from typing import Literal, NamedTuple

from ledger.store.connection import Connection
from ledger.store.slack import LEASE

Step = Literal["decide", "wake", "tell", "done"]


class Click(NamedTuple):
    click_id: str
    refund_id: str
    member: str
    token: str
    refusal: str
    step: Step
    attempts: int


def add(connection: Connection, click_id: str, refund_id: str, member: str, token: str) -> None:
    """A click that is already here stays as it is."""
    connection.execute(
        "INSERT INTO ledger.slack_clicks (click_id, refund_id, member, token) VALUES (%s, %s, %s, %s)"
        " ON CONFLICT DO NOTHING",
        [click_id, refund_id, member, token],
    )


def take(connection: Connection, step: Step) -> Click | None:
    row = connection.execute(
        """UPDATE ledger.slack_clicks SET attempts = attempts + 1, due_at = now() + %s
           WHERE click_id = (SELECT click_id FROM ledger.slack_clicks WHERE step = %s AND due_at <= now()
                             ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
           RETURNING click_id, refund_id, member, coalesce(token, ''), coalesce(refusal, ''),
                     step, attempts""",
        [LEASE, step],
    ).fetchone()
    return Click(*row) if row else None


def move_on(connection: Connection, click: Click, step: Step, refusal: str | None = None) -> None:
    connection.execute(
        """UPDATE ledger.slack_clicks
           SET step = %s, refusal = %s, token = NULL, attempts = 0, due_at = CASE WHEN %s THEN now() END
           WHERE (click_id, step) = (%s, %s)""",
        [step, refusal, step != "done", click.click_id, click.step],
    )


def postpone(connection: Connection, click: Click, wait: timedelta) -> None:
    connection.execute(
        "UPDATE ledger.slack_clicks SET due_at = now() + %s WHERE (click_id, step) = (%s, %s)",
        [wait, click.click_id, click.step],
    )
