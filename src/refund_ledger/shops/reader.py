"""Streaming a file of orders, in any format."""

import codecs
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import TextIO, cast

from ledger.domain.common.errors import BadInput, naming
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.inputs.files import reading
from refund_ledger.inputs.json_records import records_in

from .formats import Format, check_format, to_record, unwrapped

Unread = Iterator[tuple[str, Callable[[], OrderRecord]]]

_NUMBER_FIELDS = {"shopify": "name", "woocommerce": "number"}


def read_orders(
    path: Path, format: Format, ignored: set[str] | None = None
) -> Iterator[tuple[str, OrderRecord | BadInput]]:
    """Streams each order, or what is wrong with it, with its place. A file that cannot be read raises."""
    with reading(path) as file, closing(_Numbers()) as numbers:
        for where, read in _orders_in(file, path, format, ignored):
            try:
                record = read()
                if format != "ledger":
                    numbers.claim(record)
            except BadInput as error:
                yield where, error
            else:
                yield where, record


def _orders_in(file: TextIO, path: Path, format: Format, ignored: set[str] | None) -> Unread:
    # Standard input cannot be opened twice, so look without reading.
    start = cast(BufferedReader, file.buffer).peek(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    if start and not start.startswith((b"{", b"[")):
        if format == "shopify":
            from refund_ledger.providers.shopify.order_csv import orders_in

            return orders_in(file, str(path))
        if re.search(rb"lineitem[ _]", start.lower()):
            raise BadInput(f"{path}: this is Shopify's orders CSV. Use --format shopify.")
        if format == "woocommerce":
            raise BadInput(f"{path}: not JSON. Export WooCommerce's orders from /wp-json/wc/v3/orders.")
    return _json_orders(file, path, format, ignored)


def _json_orders(file: TextIO, path: Path, format: Format, ignored: set[str] | None) -> Unread:
    for index, (where, data) in enumerate(_records(file, path, exact=format != "ledger")):
        order = unwrapped(data)
        if index == 0:
            with naming(where):
                check_format(format, order)
        if format != "ledger" and isinstance(order, dict):
            number = order.get(_NUMBER_FIELDS[format]) or order.get("id")
            where += f", order {repr(str(number)[:60])[1:-1]}" if number else ""
        yield where, partial(to_record, format, order, ignored)


def _records(file: TextIO, path: Path, exact: bool) -> Iterator[tuple[str, object]]:
    for where, data in records_in(file, path, "orders", exact):
        # A page whose orders are not its first field arrives whole.
        if isinstance(data, dict) and isinstance(data.get("orders"), list) and "lines" not in data:
            yield from ((f"{where}, item {count}", order) for count, order in enumerate(data["orders"], 1))
        else:
            yield where, data


class _Numbers:
    """A shop can give two orders one number, and the second must not pass for an update of the first."""

    def __init__(self) -> None:
        # A nameless database spills to a temporary file, which keeps memory flat.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (number TEXT PRIMARY KEY, placed TEXT) WITHOUT ROWID")

    def claim(self, record: OrderRecord) -> None:
        number, placed = record.order_id, f"{record.placed_at:%Y-%m-%d %H:%M:%S} UTC"
        self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (number, placed))
        (first,) = self._seen.execute("SELECT placed FROM seen WHERE number = ?", (number,)).fetchone()
        if first != placed:
            raise BadInput(
                f"an order above, placed at {first}, also has the number {number}. "
                "The number is an order's id here, so give this one another in the file."
            )

    def close(self) -> None:
        self._seen.close()
