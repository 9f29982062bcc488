"""The queues that staff work through, and who has claimed what is in them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import CASES, REFUNDS, CaseRow, RefundRow
from ledger.store.table import Table

HANDOFFS = "handoffs"
_CONDITIONS = {
    "review": sql.SQL("queue = 'review'"),
    "blocked": sql.SQL("queue = 'blocked'"),
    "goods": sql.SQL("queue = 'goods'"),
    "payout": sql.SQL("queue = 'payout'"),
    "sending": sql.SQL("is_open AND queue IS NULL AND status <> 'unknown'"),
    "trouble": sql.SQL("(queue IN ('stuck', 'owed') OR status = 'unknown')"),
}
_DUE_FIRST = sql.SQL("CASE WHEN is_due_soon THEN pay_by ELSE 'infinity' END, proposed_at")
_URGENT_FIRST = sql.SQL("NOT is_urgent, opened_at")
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


def depths(connection: Connection) -> dict[str, Depth]:
    each = sql.SQL("SELECT {}, count(*), min(proposed_at) FROM ledger.refunds WHERE {}")
    cases = sql.SQL("SELECT {}, count(*), min(opened_at) FROM ledger.cases WHERE is_open").format(HANDOFFS)
    query = sql.SQL(" UNION ALL ").join([cases, *(each.format(*pair) for pair in _CONDITIONS.items())])
    return {name: Depth(waiting, oldest) for name, waiting, oldest in connection.execute(query)}


def waiting_refunds(
    connection: Connection, queue: str, wanted: Filter, limit: int, now: datetime
) -> list[RefundRow]:
    query = _page(REFUNDS, _CONDITIONS[queue], _DUE_FIRST, "reason", wanted)
    return [RefundRow(*row) for row in connection.execute(query, vars(wanted) | {"limit": limit, "now": now})]


def waiting_handoffs(connection: Connection, wanted: Filter, limit: int, now: datetime) -> list[CaseRow]:
    query = _page(CASES, sql.SQL("is_open"), _URGENT_FIRST, "why", wanted)
    return [CaseRow(*row) for row in connection.execute(query, vars(wanted) | {"limit": limit, "now": now})]


def claimants(connection: Connection, subject_ids: Collection[str], now: datetime) -> dict[str, str]:
    query = "SELECT subject_id, name FROM ledger.claims WHERE subject_id = ANY(%s) AND expires_at > %s"
    return dict(connection.execute(query, [list(subject_ids), now]).fetchall())


def drop_claims_of(connection: Connection, name: str) -> None:
    connection.execute("DELETE FROM ledger.claims WHERE name = %s", [name])


def drop_expired_claims(connection: Connection, now: datetime) -> None:
    connection.execute("DELETE FROM ledger.claims WHERE expires_at <= %s", [now])


def claim(connection: Connection, subject_id: str, name: str, expires_at: datetime) -> str:
    """Returns who holds it now: an earlier claim stays."""
    [(holder,)] = connection.execute(
        "INSERT INTO ledger.claims AS held VALUES (%s, %s, %s)"
        " ON CONFLICT (subject_id) DO UPDATE SET name = held.name RETURNING name",
        [subject_id, name, expires_at],
    )
    return str(holder)


def release(connection: Connection, subject_id: str, name: str) -> None:
    connection.execute("DELETE FROM ledger.claims WHERE (subject_id, name) = (%s, %s)", [subject_id, name])


def _page(table: Table, waiting: sql.SQL, order: sql.SQL, reason_column: str, wanted: Filter) -> sql.Composed:
    key, reason = sql.Identifier(table.columns[0]), sql.Identifier(reason_column)
    conditions: list[sql.Composable] = [waiting]
    if wanted.reason:
        conditions.append(sql.SQL("{} = %(reason)s").format(reason))
    if wanted.claimant is not None:
        conditions.append(sql.SQL("coalesce({}, '') = %(claimant)s").format(_CLAIMANT.format(key)))
    if wanted.after:
        later = sql.SQL("({0}, {1}) > (SELECT {0}, {1} FROM {2} WHERE {1} = %(after)s)")
        conditions.append(later.format(order, key, sql.Identifier("ledger", table.name)))
    return table.select + sql.SQL(" WHERE {} ORDER BY {}, {} LIMIT %(limit)s").format(
        sql.SQL(" AND ").join(conditions), order, key
    )
