"""A projection's table, and bringing its rows from one state to another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from psycopg import sql

from ledger.store.batch import Write
from ledger.store.connection import Connection
from ledger.store.streams import CUSTOMER, ORDER

Row = tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """The first `key_length` columns are the primary key. `owner` names the stream that a row comes from."""

    name: str
    columns: tuple[str, ...]
    owner: str = "order_id"
    key_length: int = 1

    @property
    def stream_prefix(self) -> str:
        """What comes before the `owner` in the name of a row's stream."""
        return {"order_id": ORDER, "customer_id": CUSTOMER, "stream": ""}[self.owner]

    @cached_property
    def select(self) -> sql.Composed:
        return sql.SQL("SELECT {} FROM {}").format(_names(self.columns), self._identifier)

    def changes(self, before: Iterable[Row], after: Sequence[Row]) -> list[Write]:
        stale = {row[: self.key_length]: row for row in before}
        changed = [row for row in after if stale.pop(row[: self.key_length], None) != row]
        return [
            Write(statement, [dict(zip(self.columns, row, strict=False)) for row in rows])
            for statement, rows in ((self._upsert, changed), (self._delete, list(stale)))
            if rows
        ]

    def update(self, connection: Connection, before: Iterable[Row], after: Sequence[Row]) -> None:
        for write in self.changes(before, after):
            write.run(connection)

    @property
    def _identifier(self) -> sql.Identifier:
        return sql.Identifier("ledger", self.name)

    @cached_property
    def _upsert(self) -> str:
        key, rest = self.columns[: self.key_length], self.columns[self.key_length :]
        changes = sql.SQL(", ").join(
            sql.SQL("{0} = excluded.{0}").format(sql.Identifier(name)) for name in rest
        )
        statement = sql.SQL(
            "INSERT INTO {0} ({1}) SELECT {1} FROM json_populate_recordset(NULL::{0}, $1)"
            " ON CONFLICT ({2}) DO UPDATE SET {3}"
        )
        return statement.format(self._identifier, _names(self.columns), _names(key), changes).as_string()

    @cached_property
    def _delete(self) -> str:
        statement = sql.SQL(
            "DELETE FROM {0} WHERE ({1}) IN (SELECT {1} FROM json_populate_recordset(NULL::{0}, $1))"
        )
        return statement.format(self._identifier, _names(self.columns[: self.key_length])).as_string()


def _names(columns: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, columns))
