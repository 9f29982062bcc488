"""The runs of the reconciler, and the bridges that they left."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ledger.store.connection import Connection
from ledger.store.table import Table


class Run(NamedTuple):
    """The daily run is `asked_by` nobody. `heard_at` is None until a process takes the run up.

    `providers` are those that were read to the end, and `failures` say why any other was not.
    """

    run_id: str
    asked_by: str | None
    asked_at: datetime
    month: str | None
    starts_at: datetime | None
    ends_at: datetime | None
    from_api: bool = True
    heard_at: datetime | None = None
    ended_at: datetime | None = None
    providers: Sequence[str] = ()
    matched: int = 0
    differences: int = 0
    raised: int = 0
    failures: Sequence[str] = ()


_RUNS = Table("reconciliations", Run._fields)
_SELECT = f"SELECT {', '.join(Run._fields)} FROM ledger.reconciliations"


def save(connection: Connection, run: Run) -> None:
    _RUNS.update(connection, [], [run])


def forget(connection: Connection, run_id: str) -> None:
    connection.execute("DELETE FROM ledger.reconciliations WHERE run_id = %s", [run_id])


def find(connection: Connection, run_id: str) -> Run | None:
    row = connection.execute(f"{_SELECT} WHERE run_id = %s".encode(), [run_id]).fetchone()
    return Run(*row) if row else None


def latest(connection: Connection, limit: int, month: str | None = None) -> list[Run]:
    query = f"{_SELECT} WHERE month = %s OR %s ORDER BY asked_at DESC LIMIT %s"
    return [Run(*row) for row in connection.execute(query.encode(), [month, month is None, limit])]


def keep_bridges(connection: Connection, month: str, provider: str, bridges: str) -> None:
    connection.execute(
        "INSERT INTO ledger.bridges VALUES (%s, %s, %s)"
        " ON CONFLICT (month, provider) DO UPDATE SET bridges = excluded.bridges",
        [month, provider, bridges],
    )


def bridges(connection: Connection, month: str) -> list[str]:
    query = "SELECT bridges FROM ledger.bridges WHERE month = %s ORDER BY provider"
    return [text for (text,) in connection.execute(query, [month])]
