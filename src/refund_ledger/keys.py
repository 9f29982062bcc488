"""Private keys on disk: one file each, readable by its owner alone. Other programs get PEM or JWK."""

import base64
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from jwt.algorithms import OKPAlgorithm

from ledger.domain.common.errors import BadInput
from ledger.tokens import SigningKey, load_public_key

KeyFormat = Literal["pem", "jwk"]


def key_path(home: Path, ledger_id: str, name: str) -> Path:
    return home / "keys" / ledger_id / f"{name}.json"


def load_key(path: Path | str) -> SigningKey:
    try:
        key = SigningKey(**json.loads(Path(path).read_bytes()))
        _ = key.public_key
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. `reviewers add` or `hosts add` makes a key.") from None
    except (ValueError, TypeError):
        raise BadInput(f"{path}: not a key file") from None
    return key


@contextmanager
def saving(path: Path, text: str) -> Iterator[None]:
    """Writes a private file that takes its name only if the block succeeds."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    try:
        yield
        Path(draft.name).replace(path)
    finally:
        Path(draft.name).unlink(missing_ok=True)


@contextmanager
def saving_key(home: Path, key: SigningKey) -> Iterator[Path]:
    path = key_path(home, key.ledger_id, key.name)
    with saving(path, json.dumps(asdict(key))):
        yield path


def export_public(public_key: str, name: str, ledger_id: str, format: KeyFormat) -> str:
    key = load_public_key(public_key)
    if format == "jwk":
        return _as_jwk(key, name, ledger_id)
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def export_private(signing: SigningKey, format: KeyFormat) -> str:
    key = Ed25519PrivateKey.from_private_bytes(base64.b64decode(signing.private_key))
    if format == "jwk":
        return _as_jwk(key, signing.name, signing.ledger_id)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()


def _as_jwk(key: Ed25519PrivateKey | Ed25519PublicKey, name: str, ledger_id: str) -> str:
    """It names a token's issuer and audience too, so a program needs nothing else."""
    jwk = OKPAlgorithm.to_jwk(key, as_dict=True)
    return json.dumps(jwk | {"alg": "EdDSA", "use": "sig", "kid": name, "ledger_id": ledger_id}) + "\n"


def write_new(path: Path, text: str) -> None:
    """Never over a file, which may be another key, and never through a link."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
