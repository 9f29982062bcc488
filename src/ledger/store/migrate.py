"""Numbered SQL migrations, applied in one transaction.

A migration ends the release before it: that one no longer starts, and the database refuses its events.
One whose name ends in `.compatible.sql` lets it carry on. docs/development.md says when that is safe.
"""

from importlib.resources import files

from psycopg.errors import DeadlockDetected, LockNotAvailable

from ledger.domain.common.errors import Unavailable
from ledger.store import roles
from ledger.store.backfill import backfill
from ledger.store.connection import Connection, declare_schema, explaining_denials
from ledger.store.streams import ADMIN

COMPATIBLE = ".compatible.sql"
OVERTAKEN = "The database was migrated by a newer release. Upgrade refund-ledger."
# Writers queue behind a migration that waits for a lock, so it does not wait long.
LOCK_TIMEOUT = "10s"


def migrate(connection: Connection) -> list[str]:
    """Returns the names of the migrations that it applied."""
    with explaining_denials("Migrate as the owner of the schema `ledger`."), connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('ledger migrations', 0))")
        connection.execute("CREATE SCHEMA IF NOT EXISTS ledger")
        connection.execute("CREATE TABLE IF NOT EXISTS ledger.migrations (name text PRIMARY KEY)")
        missing = _missing(connection)
        try:
            if missing:
                _apply(connection, missing)
        except (DeadlockDetected, LockNotAvailable):
            raise Unavailable(
                "An import, report or backup is using the tables. Nothing was changed; migrate again later."
            ) from None
        roles.grant(connection)
        declare_schema(connection)
    return missing


def _apply(connection: Connection, names: list[str]) -> None:
    connection.execute("SELECT set_config('lock_timeout', %s, true)", [LOCK_TIMEOUT])
    # Writes that are under way finish first and later ones wait, so that the backfill misses no event.
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [ADMIN])
    if _exists(connection, "ledger.events"):
        connection.execute("LOCK TABLE ledger.events IN EXCLUSIVE MODE")  # An import takes no other lock.
    for name in names:
        connection.execute(files("ledger.store").joinpath("migrations", name).read_bytes())
        connection.execute("INSERT INTO ledger.migrations VALUES (%s)", [name])
    backfill(connection, names)


def require_current(connection: Connection) -> None:
    with explaining_denials():
        missing = _missing(connection)
    if missing:
        raise Unavailable("The database is not migrated. Run `refund-ledger migrate`.")


def _missing(connection: Connection) -> list[str]:
    shipped = {file.name for file in files("ledger.store").joinpath("migrations").iterdir()}
    applied: set[str] = set()
    if _exists(connection, "ledger.migrations"):
        applied = {name for (name,) in connection.execute("SELECT name FROM ledger.migrations")}
    if any(not name.endswith(COMPATIBLE) for name in applied - shipped):
        raise Unavailable(OVERTAKEN)
    return sorted(shipped - applied)


def _exists(connection: Connection, table: str) -> bool:
    return connection.execute("SELECT to_regclass(%s)", [table]).fetchone() != (None,)
