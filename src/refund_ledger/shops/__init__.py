"""Orders as shops export them, in the ledger's own format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ledger.domain.errors import BadInput
from ledger.domain.order import OrderRecord, parse_order
from refund_ledger.files import read_records

Format = Literal["ledger", "shopify", "woocommerce"]


def to_record(format: Format, data: object, ignored: set[str] | None = None) -> OrderRecord:
    """One order, as JSON data."""
    if format != "ledger":
        raise BadInput(f"{format} orders cannot be read yet")
    return parse_order(data, ignored)


def read_orders(
    path: Path, format: Format, ignored: set[str] | None = None
) -> Iterator[tuple[str, OrderRecord | BadInput]]:
    """Streams each order, or what is wrong with it, with its place. A file that cannot be read raises."""
    for where, data in read_records(path):
        try:
            yield where, to_record(format, data, ignored)
        except BadInput as error:
            yield where, error
