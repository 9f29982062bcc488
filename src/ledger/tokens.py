"""Signed tokens. Temporal and HTTP only carry them; authority comes from a key that the ledger knows."""

import base64
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

import jwt
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.common.values import Id, Method, Value, parse
from ledger.domain.requests.commands import Command
from ledger.domain.requests.proposal import Evidence
from ledger.domain.streams.administration import Administration, Permission, Signer

MAX_TOKEN_CHARACTERS = 400_000
COMMAND_LIFETIME = timedelta(hours=1)
SESSION_LIFETIME = timedelta(minutes=30)
SIGN_IN_LIFETIME = timedelta(minutes=30)
LONGEST_SESSION = timedelta(hours=4)

# The header names the token's use, so that one kind never stands in for another.
_COMMAND = "refund-command+jwt"
_SESSION = "refund-session+jwt"
_SIGN_IN = "refund-sign-in+jwt"
_HOST = "refund-host+jwt"


class Session(Value):
    """What the host vouches for, and the model cannot choose. A guest has no `customer_id`."""

    customer_id: Id | None = None
    conversation_id: Id
    evidence: Annotated[tuple[Evidence, ...], Field(max_length=50)] = ()
    refund_to: Annotated[tuple[Method, ...], Field(max_length=20)] = ()


class Claims(Value):
    iss: Id
    aud: Id
    jti: Id
    exp: Annotated[int, Field(strict=True, ge=0, le=2**33)]

    @property
    def expires_at(self) -> datetime:
        return datetime.fromtimestamp(self.exp, UTC)


class CommandClaims(Claims):
    """`sub` is the person for whom a console signs."""

    sub: Id | None = None
    command: Command


class SessionClaims(Claims):
    session: Session


@dataclass(frozen=True)
class SigningKey:
    """A person's or a host's Ed25519 key for one ledger. Keys are base64 of their 32 bytes."""

    name: str
    ledger_id: str
    private_key: str = field(repr=False)

    @classmethod
    def generate(cls, name: str, ledger_id: str) -> "SigningKey":
        return cls(
            name, ledger_id, base64.b64encode(Ed25519PrivateKey.generate().private_bytes_raw()).decode()
        )

    @property
    def public_key(self) -> str:
        return base64.b64encode(self._key().public_key().public_bytes_raw()).decode()

    def sign(self, command: Command, lifetime: timedelta = COMMAND_LIFETIME) -> str:
        return self._encode(
            _COMMAND, lifetime, command=command.model_dump(mode="json", exclude_defaults=True)
        )

    def mint_session(self, session: Session, lifetime: timedelta = SESSION_LIFETIME) -> str:
        return self._encode(
            _SESSION, lifetime, session=session.model_dump(mode="json", exclude_defaults=True)
        )

    def sign_for(
        self, person: str, command: Command, token_id: str, lifetime: timedelta = COMMAND_LIFETIME
    ) -> str:
        """For a console. It chooses the token's id, so that a form sent twice is one token."""
        data = command.model_dump(mode="json", exclude_defaults=True)
        return self._encode(_COMMAND, lifetime, command=data, sub=person, jti=token_id)

    def sign_in_token(self) -> str:
        return self._encode(_SIGN_IN, SIGN_IN_LIFETIME)

    def host_token(self, lifetime: timedelta = SESSION_LIFETIME) -> str:
        return self._encode(_HOST, lifetime)

    def _encode(self, use: str, lifetime: timedelta, **claims: Any) -> str:
        expiry = datetime.now(UTC) + lifetime
        usual = {"iss": self.name, "aud": self.ledger_id, "jti": secrets.token_urlsafe(16), "exp": expiry}
        return jwt.encode(usual | claims, self._key(), "EdDSA", headers={"typ": use})

    def _key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(base64.b64decode(self.private_key))


def load_public_key(text: str) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(base64.b64decode(text, validate=True))
    except ValueError:
        raise BadInput("public key: should be the base64 of an Ed25519 key's 32 bytes") from None


def read_command(token: str, admin: Administration) -> tuple[Signer, Signer | None, CommandClaims]:
    """Returns the person, and the console that signed for them if one did.

    It checks the signature only: a token that was used keeps its outcome after expiry or revocation.
    """
    signer, claims = _verify(token, _COMMAND, CommandClaims, admin)
    if claims.sub in (None, signer.name):
        return signer, None, claims
    if signer.role != "console" or claims.sub not in admin.signers:
        raise Refused("token_invalid", "Only a console can sign for someone else, who must be a reviewer.")
    return admin.signers[claims.sub], signer, claims


def read_sign_in(token: str, admin: Administration, now: datetime) -> Claims:
    _, claims = _verify(token, _SIGN_IN, Claims, admin)
    if not now < claims.expires_at <= now + LONGEST_SESSION:
        raise Refused("token_expired", "That link has expired.")
    return claims


def read_session(token: str, admin: Administration, now: datetime) -> Session:
    return _from_a_host(token, _SESSION, SessionClaims, admin, now, "act").session


def read_host(token: str, admin: Administration, now: datetime, to: Permission | None = "act") -> str:
    """Returns the name of a host that may do this. With None, it only says whose token it is."""
    return _from_a_host(token, _HOST, Claims, admin, now, to).iss


C = TypeVar("C", bound=Claims)


def _from_a_host(
    token: str, use: str, model: type[C], admin: Administration, now: datetime, to: Permission | None
) -> C:
    signer, claims = _verify(token, use, model, admin)
    if not signer.is_application or signer.revoked:
        raise Refused("token_invalid", "Only a current host key can sign this kind of token.")
    if not now < claims.expires_at <= now + LONGEST_SESSION:
        raise Refused("token_expired", "The token has expired, or would last longer than four hours.")
    if to and not signer.may(to):
        raise Refused("forbidden", f"{signer.name} has a {signer.role}'s key, which may not do this.")
    return claims


def _verify(token: str, use: str, model: type[C], admin: Administration) -> tuple[Signer, C]:
    invalid = Refused("token_invalid", "That is not a token of this kind, signed with a key of this ledger.")
    if len(token) > MAX_TOKEN_CHARACTERS or not token.isascii():
        raise invalid
    try:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        claims = parse(model, unverified["payload"])
        signer = admin.signers.get(claims.iss)
        if signer is None or unverified["header"].get("typ") != use:
            raise invalid
        key = load_public_key(signer.public_key)
        jwt.decode(token, key, ["EdDSA"], audience=admin.ledger_id, options={"verify_exp": False})
    except (jwt.PyJWTError, BadInput, RecursionError):
        raise invalid from None
    return signer, claims
