"""Finding the exceptions that were raised for finance."""

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import DISCREPANCIES, DiscrepancyRow


def oldest_first(connection: Connection, resolved_too: bool, limit: int | None) -> list[DiscrepancyRow]:
    query = DISCREPANCIES.select + sql.SQL(" WHERE is_open OR %s ORDER BY raised_at, discrepancy_id LIMIT %s")
    return [DiscrepancyRow(*row) for row in connection.execute(query, [resolved_too, limit])]


def find(connection: Connection, discrepancy_id: str) -> DiscrepancyRow | None:
    query = DISCREPANCIES.select + sql.SQL(" WHERE discrepancy_id = %s")
    row = connection.execute(query, [discrepancy_id]).fetchone()
    return DiscrepancyRow(*row) if row else None
