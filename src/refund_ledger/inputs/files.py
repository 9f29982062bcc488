"""Opening a file or standard input, and reading a policy, a digest or JSON records from it."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from activities.providers.known import TRAITS
from ledger.domain.common.errors import BadInput, naming
from ledger.domain.policy.policy_file import MAX_POLICY_CHARACTERS, parse_policy
from ledger.domain.policy.rules import Policy
from refund_ledger.inputs.json_records import records_in

_DIGEST = re.compile(r"\b[0-9a-fA-F]{64}\b")
_MAX_DIGEST_FILE = 1_000_000


@contextmanager
def reading(path: Path) -> Iterator[TextIO]:
    """`-` is standard input, and a name that ends in `.gz` is unpacked."""
    try:
        with _open(path) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise BadInput(f"{path}: not a gzip file, or a damaged one") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def _open(path: Path) -> TextIO:
    if str(path) == "-":
        return open(sys.stdin.fileno(), encoding="utf-8-sig", closefd=False)
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig")


def read_policy(path: Path) -> tuple[str, Policy]:
    with reading(path) as file:
        text = file.read(MAX_POLICY_CHARACTERS + 1)
    with naming(path):
        return text, parse_policy(text, TRAITS)


def read_digest(given: str) -> str:
    """A digest itself, or the path of a file that holds one, such as the saved output of `close`."""
    if _DIGEST.fullmatch(given):
        return given.lower()
    with reading(Path(given)) as file:
        found = set(_DIGEST.findall(file.read(_MAX_DIGEST_FILE).lower()))
    if len(found) != 1:
        raise BadInput(f"{given}: should hold one digest of 64 hex digits, and holds {len(found)}")
    return str(found.pop())


def read_records(path: Path) -> Iterator[tuple[str, object]]:
    """Streams one JSON value, an array of them, or JSON Lines. Each comes with where it is in the file."""
    with reading(path) as file:
        yield from records_in(file, path)


def read_objects(path: Path) -> list[dict[str, object]]:
    """The whole file, so that a bad line is found before anything is done about the first."""
    objects = []
    for where, data in read_records(path):
        if not isinstance(data, dict):
            raise BadInput(f"{where}: should be a JSON object")
        objects.append(data)
    return objects
