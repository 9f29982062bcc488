"""import-linter keeps the driver in the store, but a connection runs any text that it is given."""

import ast
import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"
STORE = SOURCE / "ledger/store"
# This one creates the database, before there is a store to open.
SANDBOX_SERVER = SOURCE / "refund_ledger/sandbox/servers/postgres.py"
SQL = re.compile(r"\b(SELECT|INSERT INTO|DELETE FROM|UPDATE \S+ SET|SET LOCAL|LOCK TABLE|WHERE|ORDER BY)\b")


def holds_sql(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return any(isinstance(node, ast.Constant) and SQL.search(str(node.value)) for node in nodes)


def has_its_own_sqlite_database(path):
    return "import sqlite3" in path.read_text(encoding="utf-8")


def test_no_sql_stands_outside_the_store():
    with_sql = {path for path in SOURCE.rglob("*.py") if holds_sql(path)}
    outside = {path for path in with_sql if STORE not in path.parents}

    assert STORE / "queries/refunds.py" in with_sql
    assert {path for path in outside if not has_its_own_sqlite_database(path)} == {SANDBOX_SERVER}
