"""A projection's table, and bringing its rows from one state to another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from psycopg import sql

from ledger.store.connection import Connection

Row = tuple[object, ...]


@dataclass(frozen=True)
class Table:
    """The first `key_length` columns are the primary key. `owner` names the stream that a row comes from."""

    name: str
    columns: tuple[str, ...]
    owner: str = "order_id"
    key_length: int = 1

    @cached_property
    def select(self) -> sql.Composed:
        return sql.SQL("SELECT {} FROM {}").format(_names(self.columns), self._identifier)

    def update(self, connection: Connection, before: Iterable[Row], after: Sequence[Row]) -> None:
        stale = {row[: self.key_length]: row for row in before}
        for row in after:
            if stale.pop(row[: self.key_length], None) != row:
                connection.execute(self._upsert, row)
        for key in stale:
            connection.execute(self._delete, key)

    @property
    def _identifier(self) -> sql.Identifier:
        return sql.Identifier("ledger", self.name)

    @cached_property
    def _upsert(self) -> bytes:
        key, rest = self.columns[: self.key_length], self.columns[self.key_length :]
        changes = sql.SQL(", ").join(
            sql.SQL("{0} = excluded.{0}").format(sql.Identifier(name)) for name in rest
        )
        statement = sql.SQL("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({}) DO UPDATE SET {}")
        return statement.format(
            self._identifier, _names(self.columns), _slots(self.columns), _names(key), changes
        ).as_bytes()

    @cached_property
    def _delete(self) -> bytes:
        key = self.columns[: self.key_length]
        return (
            sql.SQL("DELETE FROM {} WHERE ({}) = ({})")
            .format(self._identifier, _names(key), _slots(key))
            .as_bytes()
        )


def _names(columns: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, columns))


def _slots(columns: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(sql.Placeholder() * len(columns))
