"""Workflows that may not have heard of a command. A row commits with the command, so none is lost."""

from typing import NamedTuple

from ledger.store.connection import Connection

MAX_PER_SWEEP = 5_000


class WakeUp(NamedTuple):
    refund_id: str
    token_id: str
    workflow_id: str
    is_open: bool


def add(connection: Connection, refund_id: str, token_id: str) -> None:
    connection.execute("INSERT INTO ledger.wake_ups VALUES (%s, %s)", [refund_id, token_id])


def owed(connection: Connection) -> list[WakeUp]:
    query = """SELECT refund_id, token_id, workflow_id, is_open
               FROM ledger.wake_ups JOIN ledger.refunds USING (refund_id) ORDER BY is_open DESC LIMIT %s"""
    return [WakeUp(*row) for row in connection.execute(query, [MAX_PER_SWEEP])]


def drop(connection: Connection, done: WakeUp) -> None:
    """Only this command's row: another may have been saved since the workflow was woken."""
    connection.execute(
        "DELETE FROM ledger.wake_ups WHERE refund_id = %s AND token_id = %s", [done.refund_id, done.token_id]
    )
