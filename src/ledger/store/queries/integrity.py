"""What the projections hold, for `verify` to compare with the events and for `rebuild` to put right."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import AUTO_BUDGET, CATEGORY_BUDGET
from ledger.store.table import Table


def rows_owned_by(connection: Connection, table: Table, owners: Iterable[str]) -> list[tuple[Any, ...]]:
    query = table.select + sql.SQL(" WHERE {} = ANY(%s)").format(sql.Identifier(table.owner))
    return connection.execute(query, [list(owners)]).fetchall()


def removed_streams(connection: Connection, table: Table, limit: int) -> list[str]:
    """Those that have rows in the table and no events."""
    stream = sql.SQL("{} || t.{}").format(table.stream_prefix, sql.Identifier(table.owner))
    query = sql.SQL(
        "SELECT DISTINCT {0} FROM {1} AS t"
        " WHERE NOT EXISTS (SELECT FROM ledger.events AS e WHERE e.stream = {0}) LIMIT {2}"
    ).format(stream, sql.Identifier("ledger", table.name), limit)
    return [name for (name,) in connection.execute(query)]


def wrong_auto_budgets(connection: Connection) -> list[tuple[date, str]]:
    """Each day and currency whose total differs from the sum of its auto refunds."""
    query = f"""SELECT day, currency FROM ledger.auto_budget AS kept
                FULL JOIN ({AUTO_BUDGET}) AS summed USING (day, currency)
                WHERE kept.spent IS DISTINCT FROM summed.spent"""
    return connection.execute(query.encode()).fetchall()


def wrong_category_budgets(connection: Connection) -> list[tuple[date, str, str, str]]:
    """Each day, reason, product and currency whose total differs from the sum of its charges."""
    query = f"""SELECT day, reason, product, currency FROM ledger.category_budget AS kept
                FULL JOIN ({CATEGORY_BUDGET}) AS summed USING (day, currency, reason, product)
                WHERE kept.spent IS DISTINCT FROM summed.spent"""
    return connection.execute(query.encode()).fetchall()


def recount_auto_budget(connection: Connection) -> None:
    """A decision that is under way has not committed its refund, and adds to the budgets after this."""
    connection.execute(
        "LOCK TABLE ledger.auto_budget IN EXCLUSIVE MODE; DELETE FROM ledger.auto_budget;"
        f" INSERT INTO ledger.auto_budget {AUTO_BUDGET}; DELETE FROM ledger.category_budget;"
        f" INSERT INTO ledger.category_budget {CATEGORY_BUDGET}".encode()
    )
