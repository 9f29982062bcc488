"""Printing. Results go to standard output; progress and warnings go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from ledger.domain.common.errors import BadInput

Record = Mapping[str, Any]


def plain(text: str) -> str:
    """Customers' words reach the terminal, where a control character could redraw what a reviewer sees."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(plain(text), flush=True)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def report(data: object, text: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(data, default=datetime.isoformat), flush=True)
    else:
        say(text)


def write_out(pieces: Iterable[str], path: Path | None) -> None:
    """A file takes its name only once it is whole."""
    if path is None:
        sys.stdout.writelines(pieces)
        return
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file, counting("lines written") as count:
            for piece in pieces:
                file.write(piece)
                count(1)
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def is_piped() -> bool:
    return not sys.stdout.isatty()


def report_table(records: Sequence[Record], columns: Sequence[str], empty: str, as_json: bool) -> None:
    rows = [
        [name.upper() for name in columns],
        *([_cell(record, name) for name in columns] for record in records),
    ]
    report(records, aligned(rows) if records else empty, as_json)


def in_use(records: Sequence[Record], *columns: str) -> list[str]:
    """Those of the columns that some record has a value in, so that a table is no wider than it must be."""
    return [name for name in columns if any(record[name] for record in records)]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(record: Record, name: str) -> str:
    from ledger.domain.common.money import show

    value = record[name]
    if name in ("amount", "fees"):
        return show(value, record["currency"])
    if name == "pay_by" and value:
        return f"{value:%Y-%m-%d %H:%M}" + (" (due soon)" if record["is_due_soon"] else "")
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return "-" if value is None else ", ".join(value) if isinstance(value, list) else str(value)


@contextmanager
def counting(what: str) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to a running count, shown on a terminal only."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.completed:,.0f} " + what), TimeElapsedColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as progress:
        task = progress.add_task(what, total=None)
        yield lambda count: progress.advance(task, count)
