"""The records in a JSON file of any size, each with the line that it starts on."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import ijson

from ledger.domain.common.errors import BadInput

MAX_RECORD_CHARACTERS = 8_000_000
MAX_NESTING = 200
_CHUNK = 65_536
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def records_in(
    file: TextIO, path: Path, within: str | None = None, exact: bool = False
) -> Iterator[tuple[str, object]]:
    """An object that opens with an array named `within` stands for its items. `exact` makes no floats."""
    parser, count, is_empty = _Parser(file, path, exact), 0, True
    for event, value in parser:
        is_empty = False
        for line, record, is_item in _records(parser, event, value, within):
            count += 1
            yield f"{path} line {line}" + f", item {count}" * is_item, record
    if is_empty:
        raise BadInput(f"{path}: the file is empty")


def _records(
    parser: "_Parser", event: str, value: object, within: str | None, is_item: bool = False
) -> Iterator[tuple[int, object, bool]]:
    """From the value that starts with this event: itself, or the items that it stands for."""
    line, builder, depth = parser.start_record(), ijson.ObjectBuilder(), parser.depth - _NESTING.get(event, 0)
    if event == "start_array" and not is_item:
        yield from _items(parser, within)
        return
    builder.event(event, value)
    is_page = False
    while parser.depth > depth:
        event, value = next(parser)
        if event == "start_array" and within and builder.value == {} and builder.key == within:
            is_page = True
            yield from _items(parser, None)
        else:
            builder.event(event, value)
    if not is_page:
        yield line, builder.value, is_item


def _items(parser: "_Parser", within: str | None) -> Iterator[tuple[int, object, bool]]:
    while (first := next(parser))[0] != "end_array":
        yield from _records(parser, *first, within, is_item=True)


class _Parser:
    """ijson's events. It is fed a line at a time, because it does not count lines itself."""

    def __init__(self, file: TextIO, path: Path, exact: bool) -> None:
        self.depth = 0
        self._path, self._line, self._record_line, self._record_size = path, 1, 1, 0
        self._events = self._parse(file, exact)

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return self._events

    def __next__(self) -> tuple[str, Any]:
        return next(self._events)

    def start_record(self) -> int:
        self._record_line, self._record_size = self._line, 0
        return self._line

    def _parse(self, file: TextIO, exact: bool) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser, has_text, ended_a_line = ijson.basic_parse_coro(events, multiple_values=True), False, False
        while True:
            text = file.readline(_CHUNK)
            self._line += bool(ended_a_line and text)
            has_text, ended_a_line = has_text or bool(text.strip()), text.endswith("\n")
            problem = self._feed(parser, text) if has_text else None
            for event, value in events:
                self.depth += _NESTING.get(event, 0)
                if self.depth > MAX_NESTING:
                    raise self._refused(f"nesting is more than {MAX_NESTING} deep")
                yield event, float(value) if isinstance(value, Decimal) and not exact else value
            events.clear()
            if problem:
                raise self._refused(problem)
            if not text:
                return

    def _feed(self, parser: Any, text: str) -> str | None:
        """Says what is wrong, if anything. The events before that place still count."""
        self._record_size += len(text)
        if self._record_size > MAX_RECORD_CHARACTERS:
            return f"a record is over {MAX_RECORD_CHARACTERS:,} characters"
        try:
            parser.send(text.encode()) if text else parser.close()
        except ijson.JSONError as error:
            # Its later lines quote the file, which may hold customers' details.
            return f"not valid JSON ({str(error).splitlines()[0] if text else 'it is cut short'})"
        except (ValueError, ArithmeticError):
            return "a number is too long, or a character is not valid"
        return None

    def _refused(self, problem: str) -> BadInput:
        within = f" in the record that starts on line {self._record_line}" * (self._record_line != self._line)
        return BadInput(f"{self._path} line {self._line}: {problem}{within}")
