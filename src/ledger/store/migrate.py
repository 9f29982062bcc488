"""Numbered SQL migrations, applied in one transaction."""

from importlib.resources import files

from ledger.domain.common.errors import Unavailable
from ledger.store import roles
from ledger.store.backfill import backfill
from ledger.store.connection import Connection, explaining_denials


def migrate(connection: Connection) -> list[str]:
    """Returns the names of the migrations that it applied."""
    with explaining_denials("Migrate as the owner of the schema `ledger`."), connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('ledger migrations', 0))")
        connection.execute("CREATE SCHEMA IF NOT EXISTS ledger")
        connection.execute("CREATE TABLE IF NOT EXISTS ledger.migrations (name text PRIMARY KEY)")
        missing = _missing(connection)
        for name in missing:
            connection.execute(files("ledger.store").joinpath("migrations", name).read_bytes())
            connection.execute("INSERT INTO ledger.migrations VALUES (%s)", [name])
        backfill(connection, missing)
        roles.grant(connection)
    return missing


def require_current(connection: Connection) -> None:
    with explaining_denials():
        missing = _missing(connection)
    if missing:
        raise Unavailable("The database is not migrated. Run `refund-ledger migrate`.")


def _missing(connection: Connection) -> list[str]:
    shipped = {file.name for file in files("ledger.store").joinpath("migrations").iterdir()}
    applied: set[str] = set()
    if connection.execute("SELECT to_regclass('ledger.migrations')").fetchone() != (None,):
        applied = {name for (name,) in connection.execute("SELECT name FROM ledger.migrations")}
    if applied - shipped:
        raise Unavailable("The database was migrated by a newer release. Upgrade refund-ledger.")
    return sorted(shipped - applied)
