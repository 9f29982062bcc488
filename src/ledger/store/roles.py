"""What the service and finance may do in the database. deploy/postgres/roles.sql creates the roles."""

from psycopg import sql

from ledger.domain.common.errors import Refused
from ledger.store.connection import Connection

SERVICE = "refund_ledger_service"
FINANCE = "refund_ledger_finance"

_READ = """
    REVOKE ALL ON SCHEMA ledger FROM {role};
    REVOKE ALL ON ALL TABLES IN SCHEMA ledger FROM {role};
    GRANT USAGE ON SCHEMA ledger TO {role};
    GRANT SELECT ON ALL TABLES IN SCHEMA ledger TO {role};
"""
_BEYOND_READING = {
    SERVICE: """
        GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ledger TO {role};
        GRANT USAGE ON ALL SEQUENCES IN SCHEMA ledger TO {role};
        REVOKE UPDATE, DELETE ON {append_only} FROM {role};
        REVOKE INSERT, UPDATE, DELETE ON ledger.migrations FROM {role};
    """,
    FINANCE: """
        REVOKE SELECT ON ledger.personal_data, ledger.marks, ledger.sign_ins, ledger.slack_clicks FROM {role};
    """,
}
_APPEND_ONLY = (
    "SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = to_regproc('ledger.refuse_change')"
)


def grant(connection: Connection) -> None:
    """Grants afresh to whichever of the roles exist, so that no migration has to think of them."""
    roles = existing(connection)
    if connection.info.user in roles:
        raise Refused("not_the_owner", "Migrate as another user: whoever owns the tables can rewrite them.")
    guarded = {"ledger.events", *(table for (table,) in connection.execute(_APPEND_ONLY))}
    for role in roles:
        statements = sql.SQL(_READ + _BEYOND_READING[role])
        connection.execute(
            statements.format(role=sql.Identifier(role), append_only=sql.SQL(", ".join(guarded)))
        )


def existing(connection: Connection) -> list[str]:
    query = "SELECT rolname FROM pg_roles WHERE rolname = ANY(%s) ORDER BY rolname"
    return [name for (name,) in connection.execute(query, [[SERVICE, FINANCE]])]


def may_read_personal_data(connection: Connection) -> bool:
    query = "SELECT has_table_privilege('ledger.personal_data', 'SELECT')"
    return connection.execute(query).fetchone() == (True,)
