"""From what the books say left a provider in a month to the provider's own total, cause by cause. Pure.

A record is given a cause only on evidence of that cause. Whatever has none stays unexplained.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from ledger.domain.common.values import Value
from ledger.finance.matching import Finding, has_failed
from ledger.finance.periods import Period
from ledger.finance.statement import Line
from ledger.store.projections import Transfer
from ledger.store.queries.bookings import Movement

Cause = Literal[
    "disputes",
    "pending",
    "booked_in_another_month",
    "made_in_another_month",
    "failed_in_another_month",
    "not_yet_listed",
    "by_hand",
    "other_account",
    "other_currency",
    "missing_in_ledger",
    "missing_at_provider",
    "different_amount",
    "different_status",
    "duplicate",
]
CAUSES: tuple[Cause, ...] = get_args(Cause)
MAX_RECORDS = 10_000


class Record(Value):
    """A refund or a dispute, with what it adds to its step."""

    reference: str
    order_id: str | None
    at: datetime
    amount: int
    exception_id: str | None = None


class Step(Value):
    """`amount` and `count` are of all its records, of which the largest `MAX_RECORDS` are kept."""

    amount: int
    count: int
    records: tuple[Record, ...]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Step":
        kept = sorted(records, key=lambda each: (-abs(each.amount), each.at, each.reference))[:MAX_RECORDS]
        return cls(amount=sum(each.amount for each in records), count=len(records), records=tuple(kept))


class Bridge(Value):
    """`ours`, `made_elsewhere` and `disputes` are the parts of `in_books`. `causes` lead on from there.

    `without_cause` are the records that differ for no known reason, as a place to start looking.
    """

    currency: str
    ours: int
    made_elsewhere: Step
    disputes: Step
    in_books: int
    causes: dict[Cause, Step]
    without_cause: Step
    at_provider: int

    @property
    def unexplained(self) -> int:
        return self.at_provider - self.in_books - sum(step.amount for step in self.causes.values())

    @property
    def is_explained(self) -> bool:
        """Two records with no cause may cancel out."""
        return not (self.unexplained or self.without_cause.count)


class Books(NamedTuple):
    """`totals` are the month's figures by currency. `ever` has the transfers' movements of all time."""

    totals: Mapping[str, int]
    movements: Sequence[Movement]
    ever: Sequence[Movement]
    transfers: Sequence[Transfer]


class Listing(NamedTuple):
    """What the provider gave for these `accounts`, and what matching made of it."""

    lines: Sequence[Line]
    findings: Sequence[Finding]
    accounts: Collection[str]


def bridges(books: Books, listing: Listing, period: Period) -> list[Bridge]:
    sides = _Sides(books, listing, period)
    currencies = {*books.totals, *(currency for _, currency in sides.keys)}
    return [_bridge(currency, books, sides) for currency in sorted(currencies)]


def _bridge(currency: str, books: Books, sides: "_Sides") -> Bridge:
    movements = [each for each in books.movements if each.currency == currency]
    disputes = [_record(each) for each in movements if each.kind == "dispute"]
    found: defaultdict[Cause | None, list[Record]] = defaultdict(list)
    found["disputes"] = [each.model_copy(update={"amount": -each.amount}) for each in disputes]
    for cause, record in sides.differences(currency):
        found[cause].append(record)
    return Bridge(
        currency=currency,
        ours=sum(each.amount for each in movements if each.kind == "ours"),
        made_elsewhere=Step.of([_record(each) for each in movements if each.kind == "made_elsewhere"]),
        disputes=Step.of(disputes),
        in_books=books.totals.get(currency, 0),
        causes={cause: Step.of(found[cause]) for cause in CAUSES if found[cause]},
        without_cause=Step.of(found[None]),
        at_provider=sum(amount for (_, its), amount in sides.listed.items() if its == currency),
    )


def _record(movement: Movement) -> Record:
    return Record(
        reference=movement.reference, order_id=movement.order_id, at=movement.at, amount=movement.amount
    )


class _Sides:
    """What each refund comes to in the month, in the books and at the provider."""

    def __init__(self, books: Books, listing: Listing, period: Period) -> None:
        self._accounts, self._period = listing.accounts, period
        self._transfers = {
            key: t
            for t in books.transfers
            for key in (t.reference, t.transaction, t.failure_transaction)
            if key
        }
        # A refund with two findings is put down to the one that needs a person.
        findings = sorted(listing.findings, key=lambda finding: finding.is_difference)
        self._findings = {finding.subject.reference: finding for finding in findings}
        self._movements = {each.reference: each for each in books.movements if each.kind != "dispute"}
        self._booked, self._ever = _sums(books.movements), _sums(books.ever)
        self._lines: dict[str, Line] = {}
        self.listed: Counter[tuple[str, str]] = Counter()
        for line in listing.lines:
            transfer = self._transfers.get(line.reference or "") or self._transfers.get(
                line.transaction or ""
            )
            reference = transfer.reference if transfer else line.name
            self._lines.setdefault(reference, line)
            if period.holds(line.at) and not has_failed(line.status):
                self.listed[reference, line.currency] += line.minor * (-1 if line.kind == "failure" else 1)
        self.keys = self._booked.keys() | self.listed.keys()

    def differences(self, currency: str) -> Iterator[tuple[Cause | None, Record]]:
        for key in self.keys:
            reference, amount = key[0], self.listed[key] - self._booked[key]
            if key[1] != currency or not amount:
                continue
            finding = self._findings.get(reference)
            known = self._transfers.get(reference) or self._movements.get(reference)
            yield (
                self._cause(reference, currency),
                Record(
                    reference=reference,
                    order_id=known.order_id if known else None,
                    at=(self._lines.get(reference) or self._movements[reference]).at,
                    amount=amount,
                    exception_id=finding.exception_id if finding and finding.is_difference else None,
                ),
            )

    def _cause(self, reference: str, currency: str) -> Cause | None:
        transfer, finding = self._transfers.get(reference), self._findings.get(reference)
        line, movement = self._lines.get(reference), self._movements.get(reference)
        if transfer and self._ever[reference, transfer.currency] != _due_in_books(transfer):
            return None  # The books disagree with the ledger's own record of it, and no cause covers that.
        if finding and finding.is_difference:
            return next((cause for cause in CAUSES if cause == finding.kind), "missing_at_provider")
        if transfer is None:
            if line:
                return "pending" if finding and finding.kind == "timing" else None
            return "by_hand" if movement and movement.by_hand else None
        if transfer.account not in self._accounts:
            return "other_account"
        if line and line.currency != transfer.currency:
            return "other_currency"
        return self._timing(
            transfer, line, self.listed[reference, currency] - self._booked[reference, currency]
        )

    def _timing(self, transfer: Transfer, line: Line | None, difference: int) -> Cause | None:
        if abs(difference) != transfer.amount:
            return None
        if has_failed(transfer.status):
            return "failed_in_another_month"
        if difference > 0:
            return "booked_in_another_month" if _due_in_books(transfer) else "pending"
        if not self._period.holds(line.at if line else transfer.created_at):
            return "made_in_another_month"
        finding = self._findings.get(transfer.reference)
        return "not_yet_listed" if line is None and finding and finding.kind == "timing" else None


def _due_in_books(transfer: Transfer) -> int:
    """One of ours is booked when it succeeds, and any other as soon as it is made."""
    is_booked = transfer.status == "succeeded" if transfer.is_ours else not has_failed(transfer.status)
    return transfer.amount if is_booked else 0


def _sums(movements: Sequence[Movement]) -> Counter[tuple[str, str]]:
    sums: Counter[tuple[str, str]] = Counter()
    for each in movements:
        if each.kind != "dispute":
            sums[each.reference, each.currency] += each.amount
    return sums
