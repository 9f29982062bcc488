"""The second looks that wait for a person, and what the others found."""

from typing import NamedTuple

from psycopg import sql

from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.store.connection import Connection
from ledger.store.projections import OBSERVATIONS
from ledger.store.queries.queues import Depth
from ledger.store.streams import ORDER

# A row names one judge, but a second approver or a corrected auditor has judged the refund too.
_AWAITS = sql.SQL(
    "second_look AND second_agreed IS NULL AND NOT EXISTS ("
    " SELECT FROM ledger.events WHERE stream = %(prefix)s || order_id AND CASE"
    " WHEN name IN ('FirstApprovalGiven', 'RefundApproved', 'RefundRejected', 'AuditJudged')"
    " THEN ledger.fields(data) ->> 'refund_id' = refund_id AND ledger.fields(data) ->> 'by' = %(person)s END)"
)


class JudgeRecord(NamedTuple):
    """Of a first judge's refunds that had a second look. A miss is one that only they would pay in full."""

    judge: str
    second_looks: int
    would_pay: int
    misses: int


def awaiting(
    connection: Connection, person: str, after: str | None, limit: int | None
) -> list[DecisionOutcome]:
    query = OBSERVATIONS.select + sql.SQL(
        " WHERE {} AND (%(after)s::text IS NULL OR (proposed_at, refund_id) >"
        " (SELECT proposed_at, refund_id FROM ledger.observations WHERE refund_id = %(after)s))"
        " ORDER BY proposed_at, refund_id LIMIT %(limit)s"
    ).format(_AWAITS)
    rows = connection.execute(query, {"prefix": ORDER, "person": person, "after": after, "limit": limit})
    return [DecisionOutcome(*row) for row in rows]


def backlog(connection: Connection, person: str) -> Depth:
    query = sql.SQL("SELECT count(*), min(proposed_at) FROM ledger.observations WHERE {}").format(_AWAITS)
    [row] = connection.execute(query, {"prefix": ORDER, "person": person})
    return Depth(*row)


def by_first_judge(connection: Connection) -> list[JudgeRecord]:
    """Those that still wait are left out, since their figures would give the first judgement away."""
    rows = connection.execute(
        "SELECT judge, count(*), count(*) FILTER (WHERE agreed),"
        " count(*) FILTER (WHERE agreed AND NOT second_agreed) FROM ledger.observations"
        " WHERE second_look AND second_agreed IS NOT NULL GROUP BY 1 ORDER BY 4 DESC, 1"
    )
    return [JudgeRecord(*row) for row in rows]
