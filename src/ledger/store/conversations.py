"""The guardrails' counters and memory. Each change is one statement, so that it holds across processes."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from ledger.domain.common.values import Value
from ledger.store.connection import Connection

MAX_STEPS_KEPT = 500


class Key(NamedTuple):
    customer_id: str
    conversation_id: str


class Step(Value):
    """One tool call. `sums` and `refund_ids` are those that its answer named."""

    tool: str
    outcome: str
    order_id: str | None = None
    sums: tuple[tuple[int, str], ...] = ()
    refund_ids: tuple[str, ...] = ()


def count_call(connection: Connection, key: Key) -> int:
    [(calls,)] = connection.execute(
        "INSERT INTO ledger.conversations AS c (customer_id, conversation_id, calls) VALUES (%s, %s, 1)"
        " ON CONFLICT (customer_id, conversation_id) DO UPDATE SET calls = c.calls + 1, updated_at = now()"
        " RETURNING calls",
        key,
    )
    return int(calls)


def add_look_up(connection: Connection, key: Key, step: Step, failed: bool) -> bool:
    """Whether its answer is new. A repeat takes the place of the first, so polling adds nothing."""
    [(is_new,)] = connection.execute(
        """WITH earlier AS (SELECT FROM ledger.conversations WHERE %(step)s = ANY(steps)
                            AND customer_id = %(customer_id)s AND conversation_id = %(conversation_id)s)
           INSERT INTO ledger.conversations AS c (customer_id, conversation_id, steps)
           VALUES (%(customer_id)s, %(conversation_id)s, ARRAY[%(step)s::text])
           ON CONFLICT (customer_id, conversation_id) DO UPDATE
           SET steps = array_remove(c.steps[cardinality(c.steps) + 2 - %(kept)s:], %(step)s)
                       || excluded.steps,
               failures = c.failures * %(failed)s, updated_at = now()
           RETURNING NOT EXISTS (SELECT FROM earlier)""",
        key._asdict() | {"step": step.model_dump_json(), "failed": int(failed), "kept": MAX_STEPS_KEPT},
    )
    return bool(is_new)


def add_step(connection: Connection, key: Key, step: Step, failed: bool) -> int:
    """Returns how many calls in a row have failed."""
    [(failures,)] = connection.execute(
        "UPDATE ledger.conversations SET steps = steps || %s::text, failures = (failures + 1) * %s"
        " WHERE customer_id = %s AND conversation_id = %s RETURNING failures",
        [step.model_dump_json(), int(failed), *key],
    )
    return int(failures)


def steps(connection: Connection, key: Key) -> list[Step]:
    query = "SELECT unnest(steps) FROM ledger.conversations WHERE customer_id = %s AND conversation_id = %s"
    return [Step.model_validate_json(step) for (step,) in connection.execute(query, key)]


def add_signals(connection: Connection, key: Key, signals: Collection[str]) -> None:
    connection.execute(
        "INSERT INTO ledger.conversations AS c (customer_id, conversation_id, signals) VALUES (%s, %s, %s)"
        " ON CONFLICT (customer_id, conversation_id) DO UPDATE"
        " SET signals = ARRAY(SELECT DISTINCT unnest(c.signals || excluded.signals)), updated_at = now()",
        [*key, list(signals)],
    )


def count_this_hour(connection: Connection, name: str, now: datetime, by: int = 1) -> int:
    """The hour starts with the first count."""
    [(count,)] = connection.execute(
        """INSERT INTO ledger.hourly_counts AS h VALUES (%(name)s, %(now)s, %(by)s)
           ON CONFLICT (name) DO UPDATE
           SET (since, count) = (SELECT CASE WHEN over THEN excluded.since ELSE h.since END,
                                        CASE WHEN over THEN 0 ELSE h.count END + excluded.count
                                 FROM (SELECT h.since <= excluded.since - interval '1 hour') AS hour (over))
           RETURNING count""",
        {"name": name, "now": now, "by": by},
    )
    return int(count)
