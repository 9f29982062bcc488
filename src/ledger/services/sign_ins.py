"""Who is signed in to the console."""

import hashlib
import secrets
from datetime import timedelta

from ledger.domain.common.errors import Refused
from ledger.domain.streams.administration import Administration, Signer
from ledger.store.queries import sign_ins
from ledger.store.store import Store
from ledger.tokens import read_sign_in

LIFETIME = timedelta(hours=12)


class SignIns:
    """Each method that signs someone in returns the secret for their cookie. Only its digest is stored."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def by_link(self, token: str) -> str:
        with self._store.read() as transaction:
            claims = read_sign_in(token, transaction.context.admin, transaction.clock())
        return self.by_name(claims.iss, claims.jti)

    def by_name(self, name: str, link_id: str | None = None) -> str:
        """The caller has established who this is."""
        secret = secrets.token_urlsafe(32)
        with self._store.read() as transaction:
            person, now = _reviewer(transaction.context.admin, name), transaction.clock()
            if person is None:
                raise Refused("not_a_reviewer", f"{name} is not a reviewer here.")
            connection = transaction.connection
            who = sign_ins.SignedIn(name, person.public_key)
            added = sign_ins.add(connection, _digest(secret), link_id, who, now + LIFETIME)
        if not added:
            raise Refused("link_used", "That link has been used. Each works once.")
        return secret

    def person(self, secret: str) -> Signer | None:
        with self._store.read() as transaction:
            who = sign_ins.find(transaction.connection, _digest(secret), transaction.clock())
            person = _reviewer(transaction.context.admin, who.name) if who else None
        # Adding a revoked name again gives it a new key, which must not revive its old sign-ins.
        return person if person and who and person.public_key == who.public_key else None

    def end(self, secret: str) -> None:
        with self._store.connection() as connection:
            sign_ins.end(connection, _digest(secret), self._store.clock())


def _reviewer(admin: Administration, name: str) -> Signer | None:
    signer = admin.signers.get(name)
    return signer if signer and signer.is_person and not signer.revoked else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
