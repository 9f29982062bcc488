"""Reading the files that people hand to the command line."""

import gzip
import json
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TextIO

from activities.providers.known import TRAITS
from ledger.domain.common.errors import BadInput
from ledger.domain.policy.rules import MAX_POLICY_CHARACTERS, Policy, parse_policy

MAX_RECORD_CHARACTERS = 8_000_000
_DIGEST = re.compile(r"\b[0-9a-fA-F]{64}\b")
_CHUNK = 1_000_000
_LOOKAHEAD = 1_000
_BETWEEN_RECORDS = re.compile(r"[\s,]*")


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


@contextmanager
def naming(where: object) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None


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
        found = set(_DIGEST.findall(file.read(_CHUNK).lower()))
    if len(found) != 1:
        raise BadInput(f"{given}: should hold one digest of 64 hex digits, and holds {len(found)}")
    return str(found.pop())


def read_records(path: Path) -> Iterator[tuple[str, object]]:
    """Streams one JSON value, an array of them, or JSON Lines. Each comes with where it is in the file."""
    with reading(path) as file:
        yield from records_in(file, path)


def records_in(
    file: TextIO, path: Path, within: str | None = None, exact: bool = False
) -> Iterator[tuple[str, object]]:
    """An object that opens with an array named `within` stands for its items. `exact` makes no floats."""
    scanner = _Scanner(file, path, json.JSONDecoder(parse_float=Decimal if exact else None))
    page = re.compile(rf'\{{\s*"{within}"\s*:\s*\[')
    in_array, count, pages = scanner.skip("["), 0, 0
    while scanner.peek() not in ("", "]"):
        if within and scanner.skip_match(page):
            pages += 1
            while scanner.peek() not in ("", "]"):
                count += 1
                yield f"{path} line {scanner.line}, item {count}", scanner.value()
            scanner.finish_page()
        else:
            count += 1
            yield f"{path} line {scanner.line}" + (f", item {count}" if in_array else ""), scanner.value()
    if in_array != scanner.skip("]") or scanner.peek():
        raise scanner.cut_short()
    if not count and not in_array and not pages:
        raise BadInput(f"{path}: the file is empty")


def read_objects(path: Path) -> list[dict[str, object]]:
    """The whole file, so that a bad line is found before anything is done about the first."""
    objects = []
    for where, data in read_records(path):
        if not isinstance(data, dict):
            raise BadInput(f"{where}: should be a JSON object")
        objects.append(data)
    return objects


class _Scanner:
    def __init__(self, file: TextIO, path: Path, decoder: json.JSONDecoder) -> None:
        self._file, self._path, self._decoder = file, path, decoder
        self._text, self._position = "", 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not space or a comma, or nothing at the end."""
        while True:
            gap = _BETWEEN_RECORDS.match(self._text, self._position)
            self._move_to(gap.end() if gap else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def skip_match(self, pattern: re.Pattern[str]) -> bool:
        if len(self._text) - self._position < _LOOKAHEAD:
            self._read_more()
        if match := pattern.match(self._text, self._position):
            self._move_to(match.end())
        return bool(match)

    def finish_page(self) -> None:
        """Past the array's end, and whatever else its object holds."""
        if not self.skip("]"):
            raise self.cut_short()
        while not self.skip("}"):
            if not (self.peek() == '"' and self.value() is not None and self.skip(":") and self.peek()):
                raise self.cut_short()
            self.value()

    def cut_short(self) -> BadInput:
        return BadInput(
            f"{self._path} line {self.line}: not valid JSON: the array is cut short, or text follows it"
        )

    def value(self) -> object:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._position, error.pos)
                too_long = len(self._text) - self._position > MAX_RECORD_CHARACTERS
                if not too_long and self._read_more():
                    continue
                limit = f", or a record is over {MAX_RECORD_CHARACTERS:,} characters" if too_long else ""
                within = f" in the record that starts on line {self.line}" if line != self.line else ""
                raise BadInput(
                    f"{self._path} line {line}: not valid JSON ({error.msg}){within}{limit}"
                ) from None
            except (ValueError, ArithmeticError, RecursionError):
                raise BadInput(
                    f"{self._path} line {self.line}: a number is too long, or nesting too deep"
                ) from None
            self._move_to(end)
            return value

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        more = self._file.read(_CHUNK)
        self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
