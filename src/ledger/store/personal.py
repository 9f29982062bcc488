"""Personal data lives here, where it can be erased. Events hold only a salted digest of it."""

import hashlib
import json
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from ledger.store.connection import Connection


class Sealed(NamedTuple):
    digest: str
    salt: str
    content: str


def seal(content: Mapping[str, object]) -> Sealed | None:
    if not content:
        return None
    salt, text = secrets.token_hex(16), json.dumps(content, sort_keys=True, ensure_ascii=False)
    return Sealed(digest_of(salt, text), salt, text)


def digest_of(salt: str, content: str) -> str:
    return hashlib.sha256(f"{salt}{content}".encode()).hexdigest()


def keep(connection: Connection, customer_id: str, sealed: Sealed | None) -> None:
    if sealed is not None:
        connection.execute(
            "INSERT INTO ledger.personal_data (customer_id, digest, salt, content) VALUES (%s, %s, %s, %s)",
            [customer_id, *sealed],
        )


def reveal(connection: Connection, digest: str | None) -> dict[str, Any]:
    """Empty if there never was any, or it has been erased."""
    if digest is None:
        return {}
    row = connection.execute(
        "SELECT content FROM ledger.personal_data WHERE digest = %s", [digest]
    ).fetchone()
    return json.loads(row[0]) if row else {}


def erase(connection: Connection, customer_id: str) -> int:
    return connection.execute(
        "DELETE FROM ledger.personal_data WHERE customer_id = %s", [customer_id]
    ).rowcount
