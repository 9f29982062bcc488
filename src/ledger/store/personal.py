"""Personal data lives here, where it can be erased. Events hold only a salted digest of it."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ledger.domain.order_stream.events import Event, QuoteIssued, RefundProposed
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.search_terms import terms_of
from ledger.domain.requests.marks import marks_of
from ledger.store import marks
from ledger.store.batch import Batch, Write
from ledger.store.connection import Connection, scan

_KEEP = (
    "INSERT INTO ledger.personal_data SELECT * FROM json_populate_recordset(NULL::ledger.personal_data, $1)"
)
_SET_TERMS = (
    "UPDATE ledger.personal_data AS kept SET terms = made.terms"
    " FROM json_populate_recordset(NULL::ledger.personal_data, $1) AS made WHERE kept.digest = made.digest"
)
_ROWS_PER_WRITE = 2_000


class Sealed(NamedTuple):
    digest: str
    salt: str
    content: str
    terms: str | None = None  # what search finds an order by, as a `tsvector`
    marks: frozenset[str] = frozenset()


def seal(content: Mapping[str, object]) -> Sealed | None:
    if not content:
        return None
    salt, text = secrets.token_hex(16), json.dumps(content, sort_keys=True, ensure_ascii=False)
    return Sealed(
        digest_of(salt, text), salt, text, _as_vector(terms_of(content)), frozenset(marks_of(content))
    )


def _as_vector(terms: set[str]) -> str | None:
    return " ".join(f"'{term}'" for term in terms) or None


def digest_of(salt: str, content: str) -> str:
    return hashlib.sha256(f"{salt}{content}".encode()).hexdigest()


def keeping(customer_id: str, sealed: Sealed | None) -> list[Write]:
    if sealed is None:
        return []
    row = {"customer_id": customer_id, **sealed._asdict()}
    marked = marks.adding(customer_id, sealed.digest, row.pop("marks"))
    return [write for write in (Write(_KEEP, [row]), marked) if write.rows]


def keep(connection: Connection, customer_id: str, sealed: Sealed | None) -> None:
    for write in keeping(customer_id, sealed):
        write.run(connection)


def follow_quotes(batch: Batch, state: OrderState, events: Sequence[Event]) -> None:
    """A quote's words expire, unless it becomes a refund."""
    for event in events:
        if isinstance(event, QuoteIssued) and event.request.details:
            statement = """INSERT INTO ledger.unconfirmed_quotes
                           SELECT digest, $2 FROM ledger.personal_data WHERE digest = $1"""
            batch.add(statement, event.request.details, event.expires_at)
        elif isinstance(event, RefundProposed) and event.request.request_id in state.quotes:
            batch.add("DELETE FROM ledger.unconfirmed_quotes WHERE digest = $1", event.request.details)


def reveal(connection: Connection, digest: str | None) -> dict[str, Any]:
    """Empty if there never was any, or it has been erased."""
    if digest is None:
        return {}
    row = connection.execute(
        "SELECT content FROM ledger.personal_data WHERE digest = %s", [digest]
    ).fetchone()
    return json.loads(row[0]) if row else {}


def altered(connection: Connection) -> Iterator[tuple[str, str]]:
    """The customer and digest of each record that no longer matches its digest. It needs a transaction."""
    query = "SELECT customer_id, digest, salt, content FROM ledger.personal_data"
    for customer_id, digest, salt, content in scan(connection, query):
        if digest_of(salt, content) != digest:
            yield customer_id, digest


def misindexed(connection: Connection) -> Iterator[tuple[str, str, set[str]]]:
    """The customer, digest and right terms of each intact record that has others. It needs a transaction."""
    query = "SELECT customer_id, digest, salt, content, tsvector_to_array(terms) FROM ledger.personal_data"
    for customer_id, digest, salt, content, stored in scan(connection, query):
        if digest_of(salt, content) == digest and (terms := terms_of(json.loads(content))) != set(
            stored or ()
        ):
            yield customer_id, digest, terms


def reindex(connection: Connection) -> int:
    """Returns how many records it put right. It only updates, so nothing that was erased comes back."""
    rows = ({"digest": digest, "terms": _as_vector(terms)} for _, digest, terms in misindexed(connection))
    count = 0
    while some := list(islice(rows, _ROWS_PER_WRITE)):
        Write(_SET_TERMS, some).run(connection)
        count += len(some)
    return count


def erase(connection: Connection, customer_id: str) -> int:
    return connection.execute(
        "DELETE FROM ledger.personal_data WHERE customer_id = %s", [customer_id]
    ).rowcount
