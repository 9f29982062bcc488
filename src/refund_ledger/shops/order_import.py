"""Importing a file of orders: all of them, or none and a list of what is wrong.

The file is read to its end first, so no transaction waits on a slow pipe, and one can start over.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ledger.domain.common.errors import BadInput
from ledger.services import Ledger
from ledger.services.orders import Outcome, Result
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings
from refund_ledger.shops import Format, read_orders
from refund_ledger.shops.order_spool import Spool

NOTHING_RECORDED = "Nothing was recorded."


@dataclass
class Imported:
    results: Counter[Result] = field(default_factory=Counter)
    ignored_fields: set[str] = field(default_factory=set)


class Import:
    """`read`, and then `record` or `rehearse`. The spool then has what became of each order."""

    def __init__(self, ledger: Ledger, settings: Settings, spool: Spool, skip_invalid: bool = False) -> None:
        self._ledger, self._settings, self._skip_invalid = ledger, settings, skip_invalid
        self.spool = spool
        self.imported = Imported()
        self.skipped = ledger.store.skipping()
        self.unreadable: str | None = None

    @property
    def is_refused(self) -> bool:
        """Nobody knows what the rest of an unreadable file holds, so that cannot be skipped."""
        return self.unreadable is not None or (not self._skip_invalid and self.spool.count_problems() > 0)

    def read(self, path: Path, format: Format, on_order: Callable[[], None]) -> None:
        try:
            for where, order in read_orders(path, format, self.imported.ignored_fields):
                self.spool.add(where, order)
                on_order()
        except BadInput as error:
            self.unreadable = str(error)

    def rehearse(self, on_order: Callable[[], None]) -> None:
        self._check(on_order)
        self.imported.results = self.spool.count_results()

    def record(self, on_order: Callable[[], None]) -> None:
        def note(position: int, outcome: Outcome) -> None:
            self.spool.note(position, outcome)
            if isinstance(outcome, BadInput) and not self._skip_invalid:
                raise _Stopped(position, outcome)
            on_order()

        if self.is_refused:
            self._check(on_order)
            return
        try:
            self.imported.results = self._ledger.orders.record_each(self.spool.by_order, note, self.skipped)
        except _Stopped as stopped:
            # The other bad orders are found with the transaction undone, so that live refunds need not wait.
            self._check(on_order)
            self.spool.note(*stopped.args)
            return
        current = (record for record, result in self.spool.accepted() if result != "older")
        SimulatedPayments(self._settings).make_for(current)

    def _check(self, on_order: Callable[[], None]) -> None:
        for position, outcome in self._ledger.orders.rehearse(self.spool.by_order(), self.skipped):
            self.spool.note(position, outcome)
            on_order()


class _Stopped(Exception):
    """At this position in the file, by this refusal."""
