"""Which column of an export holds what."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from ledger.domain.common.errors import BadInput

_NOT_A_WORD = re.compile(r"[\W_]+")


class Cell(NamedTuple):
    where: str
    column: str
    text: str
    is_in_the_file: bool = True

    def refused(self, reason: str) -> BadInput:
        problem = f"{self.text[:40]!r} {reason}" if self.text else "is empty"
        return BadInput(f"{self.where}: {self.column}: {problem}")


def plain(text: str) -> str:
    """`Created (UTC)` and `created_utc` are the same name."""
    return _NOT_A_WORD.sub("_", text.lower()).strip("_")


def is_header(cells: Sequence[str], names: Mapping[str, Sequence[str]]) -> bool:
    """One known word could be a title's."""
    return len(set(map(plain, cells)).intersection(chain(*names.values()))) >= 2


class Columns:
    """Each kind of export states these four. `names` has the names that a field's column may have."""

    names: Mapping[str, Sequence[str]]
    required: Sequence[str]
    kind: str
    advice: str

    def __init__(self, where: str, header: Sequence[str]) -> None:
        names = [plain(cell) for cell in header]
        self._header = header
        self._width = max(index for index, name in enumerate(names, 1) if name)
        self._places: dict[str, int] = {}
        for field, choices in self.names.items():
            if name := next((choice for choice in choices if choice in names), None):
                if names.count(name) > 1:
                    raise BadInput(f"{where}: there are two {name} columns. Remove one.")
                self._places[field] = names.index(name)
        self.refuse_other_exports(where, names)
        for field in self.required:
            if field not in self._places:
                raise BadInput(f"{where}: no column is named {' or '.join(self.names[field])}. {self.advice}")
        self.in_utc = "created" in self._places and names[self._places["created"]].endswith("_utc")

    def refuse_other_exports(self, where: str, names: Sequence[str]) -> None:
        """For a kind of export that is easily mistaken for another."""

    def cells(self, where: str, row: Sequence[str]) -> dict[str, Cell]:
        """Every field, empty where the file has no column for it."""
        if len(row) < self._width:
            raise BadInput(f"{where}: {self._header[len(row)]}: the row ends before this column")
        if any(row[len(self._header) :]):
            raise BadInput(
                f"{where}: the row goes on after {self._header[self._width - 1]}, the last column. "
                "A cell that holds the separator needs quotes."
            )
        cells = {
            field: Cell(where, self.names[field][0], "", is_in_the_file=False)
            for field in self.names.keys() - self._places.keys()
        }
        for field, place in self._places.items():
            cells[field] = Cell(where, self._header[place], row[place])
        return cells
