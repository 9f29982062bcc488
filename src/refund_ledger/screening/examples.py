"""Labelled messages and replies, from JSON Lines or CSV."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from ledger.domain.common.errors import BadInput, naming
from ledger.domain.decisions.reply_check import Claim
from ledger.domain.policy.rules import Screening
from refund_ledger.inputs.files import read_records, reading
from refund_ledger.inputs.spreadsheets.columns import Columns, plain
from refund_ledger.inputs.spreadsheets.rows import Table

Kind = Literal["messages", "replies"]

SIGNALS = tuple(Screening.model_fields)
CLAIMS: tuple[str, ...] = get_args(Claim)
MAX_EXAMPLES = 10_000
MAX_CHARACTERS = 1_000


class Example(NamedTuple):
    kind: Kind
    text: str
    labels: tuple[str, ...]


class _Layout(Columns):
    names: Mapping[str, Sequence[str]] = {
        "text": ("text",),
        "signals": ("signals", "signal"),
        "claims": ("claims", "claim"),
    }
    required = ("text",)
    kind = "examples (text, and signals or claims)"
    advice = "It holds each message or reply."


def built_in() -> list[Example]:
    """They are model-written and model-labelled."""
    return read(sorted(Path(__file__).with_name("built_in").glob("*.jsonl")))


def digest(examples: Iterable[Example]) -> str:
    return hashlib.sha256(json.dumps(sorted(examples)).encode()).hexdigest()


def read(paths: Iterable[Path]) -> list[Example]:
    """A text counts once, or cross-validation would test a head on what it was taught."""
    found: dict[tuple[Kind, str], tuple[str, Example]] = {}
    for path in paths:
        where = None
        for where, record in _records(path):
            with naming(where):
                example = _example(record)
                first_at, first = found.setdefault((example.kind, example.text.casefold()), (where, example))
                if first.labels != example.labels:
                    raise BadInput(f"text: it has other labels in {first_at}")
                if len(found) > MAX_EXAMPLES:
                    raise BadInput(f"there may be at most {MAX_EXAMPLES:,} examples")
        if where is None:
            raise BadInput(f"{path}: holds no examples")
    return [example for _, example in found.values()]


def _records(path: Path) -> Iterator[tuple[str, object]]:
    if not path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        yield from read_records(path)
        return
    with reading(path) as file:
        for row in Table(file, str(path), _Layout):
            yield row["text"].where, {name: cell.text for name, cell in row.items() if cell.is_in_the_file}


def _example(record: object) -> Example:
    if not isinstance(record, dict):
        raise BadInput("should be a JSON object")
    text, signals, claims = (record.get(name) for name in ("text", "signals", "claims"))
    if not isinstance(text, str) or not 0 < len(text.strip()) <= MAX_CHARACTERS:
        raise BadInput(f"text: should have from 1 to {MAX_CHARACTERS:,} characters")
    if (signals is None and claims is None) or (signals and claims):
        raise BadInput("give either signals, for a customer's message, or claims, for an agent's reply")
    text = " ".join(text.split())
    if claims or signals is None:
        return Example("replies", text, _labels("claims", claims, CLAIMS))
    return Example("messages", text, _labels("signals", signals, SIGNALS))


def _labels(field: str, given: object, known: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(given, str):
        given = [given] if plain(given) in known else re.findall(r"[^\s,;|]+", given)
    if not isinstance(given, list):
        raise BadInput(f"{field}: should be a list of names")
    labels = {plain(str(name)) for name in given} - {"none"}
    if unknown := sorted(labels - set(known)):
        raise BadInput(f"{field}: {unknown[0][:40]!r} is not one of {', '.join(known)} or none")
    return tuple(sorted(labels))
