"""When the sweeper last finished, so that an alert can tell that it has stopped."""

from datetime import datetime

from ledger.store.connection import Connection


def record_sweep(connection: Connection) -> None:
    connection.execute(
        "INSERT INTO ledger.last_runs VALUES ('sweeper', now())"
        " ON CONFLICT (name) DO UPDATE SET at = excluded.at"
    )


def last_sweep(connection: Connection) -> datetime | None:
    row = connection.execute("SELECT at FROM ledger.last_runs WHERE name = 'sweeper'").fetchone()
    return row[0] if row else None
