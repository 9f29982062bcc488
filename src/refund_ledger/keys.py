"""Private keys on disk: one file each, readable by its owner alone."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from ledger.domain.common.errors import BadInput
from ledger.tokens import SigningKey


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
