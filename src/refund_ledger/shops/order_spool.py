"""A file's orders and what became of each, on disk, so that memory stays flat and a pipe is read once."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ledger.domain.common.errors import BadInput, Unavailable
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.shop_updates.partial_versions import PartialRecord
from ledger.services.orders import Outcome, Result

_PARTIAL = "partial:"
_TABLES = """
    CREATE TABLE orders (position INTEGER PRIMARY KEY, place TEXT, order_id TEXT, record TEXT);
    CREATE INDEX versions ON orders (order_id);
    CREATE TABLE outcomes (position INTEGER PRIMARY KEY, result TEXT, problem TEXT);
"""


class Spool:
    """Places and problems are kept as JSON, because a file's name need not be valid UTF-8."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript(_TABLES)

    def add(self, where: str, order: OrderRecord | BadInput) -> None:
        record = (None, None) if isinstance(order, BadInput) else (order.order_id, _packed(order))
        added = self._database.execute(
            "INSERT INTO orders VALUES (NULL, ?, ?, ?)", (json.dumps(where), *record)
        )
        if isinstance(order, BadInput):
            assert added.lastrowid is not None
            self.note(added.lastrowid, order)

    def note(self, position: int, outcome: Outcome) -> None:
        noted = (None, json.dumps(str(outcome))) if isinstance(outcome, BadInput) else (outcome, None)
        self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?)", (position, *noted))

    def by_order(self) -> Iterator[tuple[int, OrderRecord]]:
        """Sorted by id, so that an order's versions come together and two imports cannot deadlock."""
        query = "SELECT position, record FROM orders WHERE order_id IS NOT NULL ORDER BY order_id, position"
        for position, record in self._database.execute(query):
            yield position, _unpacked(record)

    def accepted(self) -> Iterator[tuple[OrderRecord, Result]]:
        for record, result in self._noted("record, result", "result"):
            yield _unpacked(record), result

    def problems(self) -> Iterator[tuple[str, str]]:
        for where, problem in self._noted("place, problem", "problem"):
            yield json.loads(where), json.loads(problem)

    def count_results(self) -> Counter[Result]:
        query = "SELECT result FROM outcomes WHERE result IS NOT NULL"
        return Counter(result for (result,) in self._database.execute(query))

    def count_problems(self) -> int:
        return int(self._database.execute("SELECT count(problem) FROM outcomes").fetchone()[0])

    def _noted(self, columns: str, having: str) -> sqlite3.Cursor:
        return self._database.execute(
            f"SELECT {columns} FROM outcomes JOIN orders USING (position)"
            f" WHERE {having} IS NOT NULL ORDER BY outcomes.position"
        )


def _packed(order: OrderRecord) -> str:
    return _PARTIAL * isinstance(order, PartialRecord) + order.model_dump_json()


def _unpacked(text: str) -> OrderRecord:
    kind = PartialRecord if text.startswith(_PARTIAL) else OrderRecord
    return kind.model_validate_json(text.removeprefix(_PARTIAL))


@contextmanager
def spooling() -> Iterator[Spool]:
    try:
        # A nameless database spills to a temporary file, which is gone however the process ends.
        with closing(sqlite3.connect("")) as database:
            yield Spool(database)
    except sqlite3.OperationalError as error:
        raise Unavailable(
            f"The import's temporary file failed: {error}. Set TMPDIR to a roomy folder."
        ) from None
