"""What waits for a person: counts, pages, search and claims."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from psycopg import sql

from ledger.store.projections import CASES, REFUNDS, CaseRow, RefundRow
from ledger.store.store import Store

PAGE = 25
CLAIM_LIFETIME = timedelta(minutes=30)

HANDOFFS = "handoffs"
_CONDITIONS = {
    "review": sql.SQL("queue = 'review'"),
    "blocked": sql.SQL("queue = 'blocked'"),
    "goods": sql.SQL("queue = 'goods'"),
    "payout": sql.SQL("queue = 'payout'"),
    "trouble": sql.SQL("(queue IN ('stuck', 'owed') OR status = 'unknown')"),
}
_CLAIMANT = sql.SQL("(SELECT name FROM ledger.claims WHERE subject_id = {} AND expires_at > %(now)s)")


class Depth(NamedTuple):
    waiting: int
    oldest: datetime | None


@dataclass(frozen=True)
class Filter:
    """`after` is the id of the last row of the page before. `claimant` "" means nobody."""

    reason: str | None = None
    claimant: str | None = None
    after: str | None = None


class Queues:
    def __init__(self, store: Store) -> None:
        self._store = store

    def depths(self) -> dict[str, Depth]:
        each = sql.SQL("SELECT {}, count(*), min(proposed_at) FROM ledger.refunds WHERE {}")
        handoffs = sql.SQL("SELECT {}, count(*), min(opened_at) FROM ledger.cases WHERE is_open").format(
            HANDOFFS
        )
        query = sql.SQL(" UNION ALL ").join([handoffs, *(each.format(*pair) for pair in _CONDITIONS.items())])
        with self._store.connection() as connection:
            return {name: Depth(waiting, oldest) for name, waiting, oldest in connection.execute(query)}

    def refunds(self, queue: str, wanted: Filter, limit: int = PAGE) -> list[RefundRow]:
        """Oldest first."""
        query = _page(
            REFUNDS.select, "refunds", _CONDITIONS[queue], ("proposed_at", "refund_id", "reason"), wanted
        )
        return [RefundRow(*row) for row in self._fetch(query, wanted, limit)]

    def handoffs(self, wanted: Filter, limit: int = PAGE) -> list[CaseRow]:
        query = _page(CASES.select, "cases", sql.SQL("is_open"), ("opened_at", "case_id", "why"), wanted)
        return [CaseRow(*row) for row in self._fetch(query, wanted, limit)]

    def latest(
        self, column: str, value: str, before: str | None = None, limit: int = PAGE
    ) -> list[RefundRow]:
        """The refunds of an order or a customer, newest first, from before the refund `before`."""
        query = REFUNDS.select + sql.SQL(
            " WHERE {} = %(value)s AND (%(before)s::text IS NULL OR (proposed_at, refund_id) <"
            " (SELECT proposed_at, refund_id FROM ledger.refunds WHERE refund_id = %(before)s))"
            " ORDER BY proposed_at DESC, refund_id DESC LIMIT %(limit)s"
        ).format(sql.Identifier(column))
        with self._store.connection() as connection:
            rows = connection.execute(query, {"value": value, "before": before, "limit": limit})
            return [RefundRow(*row) for row in rows]

    def claimants(self, subject_ids: Collection[str]) -> dict[str, str]:
        query = "SELECT subject_id, name FROM ledger.claims WHERE subject_id = ANY(%s) AND expires_at > %s"
        with self._store.connection() as connection:
            return dict(connection.execute(query, [list(subject_ids), self._store.clock()]).fetchall())

    def claim(self, subject_id: str, name: str) -> str:
        """Returns who holds it now. A claim tells colleagues to stay away; it is no lock on deciding."""
        now = self._store.clock()
        with self._store.connection() as connection:
            connection.execute("DELETE FROM ledger.claims WHERE expires_at <= %s", [now])
            [(holder,)] = connection.execute(
                "INSERT INTO ledger.claims AS held VALUES (%s, %s, %s)"
                " ON CONFLICT (subject_id) DO UPDATE SET name = held.name RETURNING name",
                [subject_id, name, now + CLAIM_LIFETIME],
            )
        return str(holder)

    def release(self, subject_id: str, name: str) -> None:
        with self._store.connection() as connection:
            connection.execute(
                "DELETE FROM ledger.claims WHERE (subject_id, name) = (%s, %s)", [subject_id, name]
            )

    def _fetch(self, query: sql.Composed, wanted: Filter, limit: int) -> list[tuple[Any, ...]]:
        with self._store.connection() as connection:
            return connection.execute(
                query, vars(wanted) | {"limit": limit, "now": self._store.clock()}
            ).fetchall()


def _page(
    select: sql.Composed, table: str, waiting: sql.SQL, columns: tuple[str, str, str], wanted: Filter
) -> sql.Composed:
    time, key, reason = map(sql.Identifier, columns)
    conditions: list[sql.Composable] = [waiting]
    if wanted.reason:
        conditions.append(sql.SQL("{} = %(reason)s").format(reason))
    if wanted.claimant is not None:
        conditions.append(sql.SQL("coalesce({}, '') = %(claimant)s").format(_CLAIMANT.format(key)))
    if wanted.after:
        later = sql.SQL("({0}, {1}) > (SELECT {0}, {1} FROM {2} WHERE {1} = %(after)s)")
        conditions.append(later.format(time, key, sql.Identifier("ledger", table)))
    return select + sql.SQL(" WHERE {} ORDER BY {}, {} LIMIT %(limit)s").format(
        sql.SQL(" AND ").join(conditions), time, key
    )
