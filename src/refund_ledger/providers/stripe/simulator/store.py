"""All state, held in memory and written through to SQLite when there is a file.

A stored body is never changed in place, only replaced. Events and idempotent replies can
therefore keep an old snapshot by reference, and a rollback only has to put old rows back.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from .wire import Json, no_such


class Kind(StrEnum):
    PAYMENT_INTENT = "payment_intent"
    CHARGE = "charge"
    REFUND = "refund"
    RELEASE = "release"  # Marks a refund as the part of a payment that was never captured.
    DISPUTE = "dispute"
    WARNING = "radar.early_fraud_warning"
    EVENT = "event"
    KEY = "idempotency_key"
    UNFINISHED = "unfinished_request"
    COUNTER = "counter"


_LISTED = frozenset({Kind.REFUND, Kind.DISPUTE, Kind.WARNING, Kind.EVENT})


class Row(NamedTuple):
    account: str | None
    body: Json


class Store:
    def __init__(self, path: Path | None, clock: Callable[[], float]) -> None:
        self.clock = clock
        self.rows: defaultdict[Kind, dict[str, Row]] = defaultdict(dict)
        self._listings: defaultdict[tuple[Kind, str | None, str | None], list[str]] = defaultdict(list)
        self._before: dict[tuple[Kind, str], Row | None] = {}
        self._database = None if path is None else self._load(path)

    def now(self) -> int:
        return int(self.clock())

    def next_id(self, prefix: str) -> str:
        """Padded, so that ids sort by age; marked, so that they miss the references callers make up."""
        counter = self.rows[Kind.COUNTER].get(prefix)
        number = counter.body["last"] + 1 if counter else 1
        self.put(Kind.COUNTER, None, {"id": prefix, "last": number})
        return f"{prefix}_sim{number:010d}"

    def get(self, kind: Kind, object_id: str) -> Row:
        row = self.rows[kind].get(object_id)
        if row is None:
            raise no_such(kind, object_id)
        return row

    def visible(self, kind: Kind, object_id: str, account: str | None, param: str = "id") -> Json:
        """An object as the API shows it: another account's does not exist."""
        row = self.rows[kind].get(object_id)
        if row is None or row.account != account:
            raise no_such(kind, object_id, param)
        return row.body

    def listing(self, kind: Kind, account: str | None, charge_id: str | None = None) -> Sequence[str]:
        """The ids of an account's objects, or of one charge's, oldest first."""
        return self._listings.get((kind, account, charge_id), ())

    def of_charge(self, kind: Kind, charge: Row) -> list[Json]:
        rows = self.rows[kind]
        return [rows[each].body for each in self.listing(kind, charge.account, charge.body["id"])]

    def put(self, kind: Kind, account: str | None, body: Json) -> Json:
        self._before.setdefault((kind, body["id"]), self.rows[kind].get(body["id"]))
        self._place(kind, Row(account, body))
        return body

    def delete(self, kind: Kind, object_id: str) -> None:
        self._before.setdefault((kind, object_id), self.rows[kind].pop(object_id))

    def commit(self) -> list[Json]:
        """Make the changes durable, and return the events among them."""
        if not self._before:
            return []
        if self._database is not None:
            self._save(self._database)
        changed, self._before = self._before, {}
        return [self.rows[kind][object_id].body for kind, object_id in changed if kind is Kind.EVENT]

    def roll_back(self) -> None:
        while self._before:
            (kind, object_id), old = self._before.popitem()
            if old is not None:
                self.rows[kind][object_id] = old
            elif added := self.rows[kind].pop(object_id, None):
                for listing in self._listings_of(kind, added):
                    listing.pop()

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def _place(self, kind: Kind, row: Row) -> None:
        object_id = row.body["id"]
        if object_id not in self.rows[kind]:
            for listing in self._listings_of(kind, row):
                listing.append(object_id)
        self.rows[kind][object_id] = row

    def _listings_of(self, kind: Kind, row: Row) -> list[list[str]]:
        if kind not in _LISTED:
            return []
        return [self._listings[kind, row.account, charge] for charge in {None, row.body.get("charge")}]

    def _load(self, path: Path) -> sqlite3.Connection:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The simulator's lock lets one thread at a time use the connection.
        database = sqlite3.connect(path, check_same_thread=False)
        database.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            CREATE TABLE IF NOT EXISTS objects (
                position INTEGER PRIMARY KEY,
                kind TEXT NOT NULL, id TEXT NOT NULL, account TEXT, body TEXT NOT NULL,
                UNIQUE (kind, id)
            );
            """
        )
        for kind, account, body in database.execute(
            "SELECT kind, account, body FROM objects ORDER BY position"
        ):
            self._place(Kind(kind), Row(account, json.loads(body)))
        return database

    def _save(self, database: sqlite3.Connection) -> None:
        with database:
            for kind, object_id in self._before:
                row = self.rows[kind].get(object_id)
                if row is None:
                    database.execute("DELETE FROM objects WHERE kind = ? AND id = ?", (kind, object_id))
                else:
                    database.execute(
                        "INSERT INTO objects (kind, id, account, body) VALUES (?, ?, ?, ?) "
                        "ON CONFLICT (kind, id) "
                        "DO UPDATE SET account = excluded.account, body = excluded.body",
                        (kind, object_id, row.account, json.dumps(row.body)),
                    )
