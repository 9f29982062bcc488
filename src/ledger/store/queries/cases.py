"""Finding the support cases that conversations were handed off to."""

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import CASES, CaseRow


def still_open(connection: Connection) -> list[CaseRow]:
    rows = connection.execute(CASES.select + sql.SQL(" WHERE is_open ORDER BY opened_at"))
    return [CaseRow(*row) for row in rows]


def find(connection: Connection, case_id: str) -> CaseRow | None:
    row = connection.execute(CASES.select + sql.SQL(" WHERE case_id = %s"), [case_id]).fetchone()
    return CaseRow(*row) if row else None
