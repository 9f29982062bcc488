"""Importing a file of orders: all of them, or none and a list of what is wrong."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ledger.domain.errors import BadInput
from ledger.domain.order import OrderRecord, parse_order
from ledger.services import Ledger
from ledger.services.orders import Result
from refund_ledger.files import read_records
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings

MAX_PROBLEMS_LISTED = 50


@dataclass
class Imported:
    results: Counter[Result] = field(default_factory=Counter)
    ignored_fields: set[str] = field(default_factory=set)


def import_orders(ledger: Ledger, settings: Settings, path: Path, on_order: Callable[[], None]) -> Imported:
    imported, payments = Imported(), SimulatedPayments(settings)

    def batch() -> Iterator[tuple[str, OrderRecord]]:
        problems: list[str] = []
        for where, data in read_records(path):
            try:
                record = parse_order(data, imported.ignored_fields)
            except BadInput as error:
                problems.append(f"{where}: {error}")
                if len(problems) == MAX_PROBLEMS_LISTED:
                    break
            if not problems:
                payments.add(record)
                yield where, record
            on_order()
        if problems:
            raise BadInput("\n".join(problems))

    try:
        imported.results = ledger.orders.record_all(batch)
    except BadInput as error:
        raise BadInput(f"{error}\nNothing was recorded.") from None
    payments.make()
    return imported
