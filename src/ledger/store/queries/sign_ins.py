"""The console's sign-ins, each under the digest of its cookie's secret."""

from datetime import datetime
from typing import NamedTuple

from ledger.store.connection import Connection


class SignedIn(NamedTuple):
    name: str
    public_key: str


def add(
    connection: Connection, digest: str, link_id: str | None, who: SignedIn, expires_at: datetime
) -> bool:
    """False if the link has been used."""
    added = connection.execute(
        "INSERT INTO ledger.sign_ins VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING",
        [digest, link_id, who.name, who.public_key, expires_at],
    )
    return bool(added.rowcount)


def find(connection: Connection, digest: str, now: datetime) -> SignedIn | None:
    query = "SELECT name, public_key FROM ledger.sign_ins WHERE digest = %s AND expires_at > %s"
    row = connection.execute(query, [digest, now]).fetchone()
    return SignedIn(*row) if row else None


def end(connection: Connection, digest: str, now: datetime) -> None:
    connection.execute("UPDATE ledger.sign_ins SET expires_at = %s WHERE digest = %s", [now, digest])
