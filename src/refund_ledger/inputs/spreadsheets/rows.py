"""Finding the table in a file, and streaming its rows."""

import csv
from collections.abc import Iterator
from typing import TextIO

from ledger.domain.common.errors import BadInput

from .columns import Cell, Columns, is_header

MAX_ROW_CHARACTERS = 100_000
_MAX_TITLE_LINES = 100
_SEPARATORS = ",;\t|"


class Table:
    def __init__(self, file: TextIO, name: str, layout: type[Columns]) -> None:
        self._file, self._name, self._layout = file, name, layout
        self._line = 0
        self._start_row()
        self._separator, self._header = self._find_header()
        self.columns = layout(self._where, self._header)

    def __iter__(self) -> Iterator[dict[str, Cell]]:
        lines = iter(self._read_line, "")
        self._start_row()
        try:
            for cells in csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True):
                row = [cell.strip() for cell in cells]
                # The header comes again where two downloads were joined.
                if any(row) and row != self._header:
                    yield self.columns.cells(self._where, row)
                self._start_row()
        except csv.Error as error:
            raise BadInput(f"{self._where}: the row is cut short, or a quote is astray ({error})") from None

    def _find_header(self) -> tuple[str, list[str]]:
        """The header shows the separator, so Excel's `sep=` line is one more title."""
        empty = True
        while self._line < _MAX_TITLE_LINES and (line := self._read_line()):
            empty = empty and line.isspace()
            for separator in _SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header(cells, self._layout.names):
                    return separator, [cell.strip() for cell in cells]
            self._start_row()
        if empty:
            raise BadInput(f"{self._name} line 1: the file is empty")
        raise BadInput(f"{self._name} line 1: no header of {self._layout.kind}, up to line {self._line}")

    def _start_row(self) -> None:
        self._where = f"{self._name} line {self._line + 1}"
        self._room = MAX_ROW_CHARACTERS

    def _read_line(self) -> str:
        """The limit is on the row, which quotes can stretch over many lines."""
        line = self._file.readline(self._room + 1)
        self._line += bool(line)
        self._room -= len(line)
        if self._room < 0:
            raise BadInput(f"{self._where}: the row is over {MAX_ROW_CHARACTERS:,} characters long")
        return line.removeprefix("\ufeff")
