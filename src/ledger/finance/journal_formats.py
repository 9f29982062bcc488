"""The journal as CSV, as JSON and as a plain-text accounting file. Each format yields text piece by piece."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence

from ledger.domain.common.money import to_decimal
from ledger.finance.journal import Entry

_COLUMNS = (
    "date",
    "entry",
    "kind",
    "account",
    "debit",
    "credit",
    "currency",
    "order_id",
    "refund_id",
    "happened_at",
)


def as_csv(entries: Iterable[Entry]) -> Iterator[str]:
    yield csv_line(_COLUMNS)
    for entry in entries:
        for account, amount in entry.postings:
            figure = to_decimal(abs(amount), entry.currency)
            sides = (figure, "") if amount > 0 else ("", figure)
            about = (entry.currency, entry.order_id, entry.refund_id, entry.happened_at.isoformat())
            yield csv_line((entry.day, entry.entry_id, entry.kind, account, *sides, *about))


def as_json(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        about = {name: getattr(entry, name) for name in ("kind", "order_id", "refund_id", "currency")}
        times = {"date": entry.day.isoformat(), "happened_at": entry.happened_at.isoformat()}
        postings = [{"account": account, "amount": amount} for account, amount in entry.postings]
        yield json.dumps({"entry": entry.entry_id, **times, **about, "postings": postings}) + "\n"


def as_hledger(entries: Iterable[Entry]) -> Iterator[str]:
    # Without this, KWD 18.600 could be read as eighteen thousand.
    yield "decimal-mark .\n"
    for entry in entries:
        # In a description, `;` starts a comment, `|` a note, and odd spaces could end the line.
        order_id = re.sub(r"[;|\s]", "_", entry.order_id)
        # A provider's id may hold the bracket that ends the code.
        code = re.sub(r"[);|\s]", "_", entry.entry_id)
        what = "Dispute" if entry.kind == "dispute" else f"Refund {entry.kind.replace('_', ' ')}"
        yield f"\n{entry.day} ({code}) {what} on order {order_id}\n"
        for account, amount in entry.postings:
            yield f"    {account:<40}  {to_decimal(amount, entry.currency):>14} {entry.currency}\n"


FORMATS = {"csv": as_csv, "json": as_json, "hledger": as_hledger}


def csv_line(cells: Sequence[object]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    line = io.StringIO()
    inert = [
        f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell for cell in cells
    ]
    # Every cell is quoted, so that a spreadsheet that splits on semicolons cannot start a formula mid-cell.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(inert)
    return line.getvalue()
