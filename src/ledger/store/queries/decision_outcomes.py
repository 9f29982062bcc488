"""Each decision and what came of it, oldest first.

The functions that return an iterator work in flat memory, so they need a transaction: use `Store.snapshot`.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from psycopg import sql

from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.store.connection import Connection, scan
from ledger.store.projections import OBSERVATIONS
from ledger.store.queries.queues import Depth

_AWAITS_AUDIT = sql.SQL("tier = 'auto' AND chance > 0 AND agreed IS NULL")


def proposed_since(connection: Connection, since: datetime) -> Iterator[DecisionOutcome]:
    return _matching(connection, "true", since)


def eligible(connection: Connection) -> Iterator[DecisionOutcome]:
    return _matching(connection, "tier <> 'block'")


def charged_back(connection: Connection) -> Iterator[DecisionOutcome]:
    return _matching(connection, "chargeback")


def orders_by_week(connection: Connection, now: datetime, weeks: int) -> list[int]:
    """The latest week first."""
    rows = connection.execute(
        "SELECT extract(day FROM %(now)s - placed_at)::int / 7, count(*) FROM ledger.orders"
        " WHERE placed_at BETWEEN %(since)s AND %(now)s GROUP BY 1",
        {"now": now, "since": now - timedelta(weeks=weeks)},
    )
    counts: dict[int, int] = dict(rows.fetchall())
    return [counts.get(week, 0) for week in range(weeks)]


def put_to_a_person(connection: Connection) -> Iterator[DecisionOutcome]:
    """These are the only ones that can prove or teach anything."""
    return _matching(connection, "tier <> 'block' AND chance > 0")


def reviewed_or_cleared(connection: Connection, since: datetime) -> Iterator[DecisionOutcome]:
    """Those that went to review, or would have without the classifier."""
    return _matching(connection, "(tier = 'review' OR effect = 'cleared')", since)


def not_drawn_for_audit(connection: Connection, since: datetime) -> Iterator[DecisionOutcome]:
    return _matching(connection, "tier = 'auto' AND chance = 0", since)


def awaiting_audit(connection: Connection, after: str | None, limit: int | None) -> list[DecisionOutcome]:
    query = OBSERVATIONS.select + sql.SQL(
        " WHERE {} AND (%(after)s::text IS NULL OR (proposed_at, refund_id) >"
        " (SELECT proposed_at, refund_id FROM ledger.observations WHERE refund_id = %(after)s))"
        " ORDER BY proposed_at, refund_id LIMIT %(limit)s"
    ).format(_AWAITS_AUDIT)
    return [DecisionOutcome(*row) for row in connection.execute(query, {"after": after, "limit": limit})]


def audit_backlog(connection: Connection) -> Depth:
    query = sql.SQL("SELECT count(*), min(proposed_at) FROM ledger.observations WHERE {}")
    [row] = connection.execute(query.format(_AWAITS_AUDIT))
    return Depth(*row)


def count_auto_refunds(connection: Connection, since: datetime, until: datetime) -> dict[Segment, int]:
    rows = connection.execute(
        "SELECT count(*), reason, product, currency FROM ledger.observations"
        " WHERE tier = 'auto' AND proposed_at >= %s AND proposed_at < %s GROUP BY 2, 3, 4",
        [since, until],
    )
    return {Segment(*segment): count for count, *segment in rows}


def segments(connection: Connection) -> list[Segment]:
    """Those that have had an eligible request, here or among people's own decisions."""
    eligible_in = "SELECT DISTINCT reason, product, currency FROM ledger.{} WHERE tier <> 'block'"
    query = f"{eligible_in.format('observations')} UNION {eligible_in.format('past_decisions')}"
    return sorted(map(Segment._make, connection.execute(query)))


def _matching(
    connection: Connection, condition: str, since: datetime | None = None
) -> Iterator[DecisionOutcome]:
    query = (
        f"{OBSERVATIONS.select.as_string()} WHERE proposed_at >= %s AND {condition}"
        " ORDER BY proposed_at, refund_id"
    )
    return map(DecisionOutcome._make, scan(connection, query, since or "-infinity"))
