"""What was said and done in a conversation. Each turn is a record of personal data, and can be erased."""

from datetime import datetime
from typing import Literal

from ledger.domain.common.values import Value
from ledger.store import personal
from ledger.store.connection import Connection
from ledger.store.conversations import Key

# A conversation that runs on keeps how it began and how it stands now.
FIRST_KEPT, LATEST_KEPT = 100, 200

Kind = Literal["customer", "quoted", "reply", "step", "handoff", "proposal", "gap"]
_OF_THE_CONVERSATION = "turns.customer_id = %s AND conversation_id = %s"


class Turn(Value):
    """`quoted` is the customer's words as the agent passed them on, and `gap` stands for dropped turns."""

    kind: Kind
    at: datetime
    text: str | None = None
    signals: tuple[str, ...] = ()  # what screening found, a reply's flags, or the reason for a handoff
    order_id: str | None = None
    tool: str | None = None
    outcome: str | None = None
    intent: str | None = None
    refund_id: str | None = None
    dropped: int = 0
    entry: str | None = None  # the `details` of the case's event, for a handoff that made one


def add(connection: Connection, key: Key, turn: Turn) -> None:
    sealed = personal.seal(turn.model_dump(mode="json", exclude_defaults=True))
    assert sealed is not None
    with connection.transaction():
        _lock(connection, key)
        personal.keep(connection, key.customer_id, sealed)
        [(position,)] = connection.execute(
            "INSERT INTO ledger.turns"
            " SELECT %s, %s, coalesce(max(position), 0) + 1, %s, %s, coalesce(bool_or(is_kept), false)"
            f" FROM ledger.turns WHERE {_OF_THE_CONVERSATION} RETURNING position",
            [*key, turn.at, sealed.digest, *key],
        )
        if position - LATEST_KEPT > FIRST_KEPT:
            connection.execute(
                "DELETE FROM ledger.personal_data AS p USING ledger.turns"
                f" WHERE p.digest = turns.digest AND {_OF_THE_CONVERSATION} AND position = %s",
                [*key, position - LATEST_KEPT],
            )


def keep(connection: Connection, key: Key) -> None:
    """The conversation has a case, so its turns never expire, nor do later ones. It needs a transaction."""
    _lock(connection, key)
    connection.execute(
        f"UPDATE ledger.turns SET is_kept = true WHERE {_OF_THE_CONVERSATION} AND NOT is_kept", key
    )


def read(connection: Connection, key: Key) -> list[Turn]:
    rows = connection.execute(
        "SELECT position, content FROM ledger.turns JOIN ledger.personal_data USING (digest)"
        f" WHERE {_OF_THE_CONVERSATION} ORDER BY position",
        key,
    )
    turns, previous = [], 0
    for position, content in rows:
        turn = Turn.model_validate_json(content)
        if dropped := position - previous - 1:
            turns.append(Turn(kind="gap", at=turn.at, dropped=dropped))
        turns.append(turn)
        previous = position
    return turns


def _lock(connection: Connection, key: Key) -> None:
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"turns:{':'.join(key)}"])
