"""What providers, the shop and people have said of refunds that the ledger may not have made."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from ledger.domain.common.money import fill
from ledger.domain.common.values import Value
from ledger.domain.orders.order import EntryStatus, Item
from ledger.domain.orders.provider import ProviderRefund

# Two systems' dates prove which came first only if they are further apart than this.
CLOCK_SKEW = timedelta(minutes=5)
LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)

DoubtAnswer = Literal["same", "separate", "never_paid", "paid_refund"]


class ExternalRefund(Value):
    """A refund that a provider lists and that no leg had claimed. `method` is who paid it.

    It is `unrecognised` if it carries this ledger's metadata all the same.
    """

    method: str
    payment: str
    receipt: ProviderRefund
    global_id: bool = False
    unrecognised: bool = False

    @property
    def key(self) -> str:
        return f"{self.method}:{self.receipt.reference}"


class ListedRefund(Value):
    """One refund in the shop's list. `listed_at` is the date of the oldest version known to have it."""

    reference: str
    amount: int
    payment: str | None = None
    items: tuple[Item, ...] = ()
    at: datetime | None = None
    ledger_refund_id: str | None = None
    provider_reference: str | None = None
    status: EntryStatus | Literal["deleted"] = "paid"
    listed_at: datetime | None = None


class Ruling(Value):
    """A person's answer about one record, which had this `amount` and `status` when they gave it.

    `apart_from` are the payouts that it is no copy of. One that comes to light later may still be.
    """

    record: str
    amount: int
    answer: DoubtAnswer
    same_as: tuple[str, ...] = ()
    apart_from: tuple[str, ...] = ()
    status: str = "paid"

    def holds_for(self, entry: "Entry") -> bool:
        """Not if the shop has since said otherwise. Deleting what was struck out only agrees with it."""
        # A rise of a total shrinks as the list explains it.
        is_the_same = entry.amount == self.amount or (entry.is_total and entry.amount < self.amount)
        if entry.status == self.status or self.answer == "same":
            return is_the_same
        return is_the_same and entry.is_paid != (self.answer == "never_paid")


class Total(NamedTuple):
    as_of: datetime
    amount: int
    known_at: datetime


class Payout(NamedTuple):
    """A line of the book of payments. Until it `is_confirmed`, it only may be on its way.

    Unless its `reference` `is_unique`, a shop could have given an entry the same one by chance.
    """

    key: str
    amount: int
    payment: str
    begun_at: datetime
    reference: str | None = None
    is_unique: bool = False
    is_confirmed: bool = True
    failed_at: datetime | None = None
    refund_id: str | None = None
    refund_amount: int | None = None


class Entry(NamedTuple):
    """A line of the shop's list: a listed refund, or a rise in its total that none explains.

    It was made no later than `made_by`, and at about `made_at`.
    """

    key: str
    amount: int
    made_by: datetime
    made_at: datetime
    status: str = "paid"
    references: tuple[str, ...] = ()
    names: str | None = None
    payment: str | None = None
    items: tuple[Item, ...] = ()

    @property
    def is_paid(self) -> bool:
        return self.status == "paid"

    @property
    def is_total(self) -> bool:
        return not self.references


@dataclass(frozen=True)
class ExternalRecords:
    """`revision` counts the news, so that a command can say how much of it a person had seen."""

    revision: int = 0
    refunds: dict[str, ExternalRefund] = field(default_factory=dict)
    failed_at: dict[str, datetime] = field(default_factory=dict)
    listed: dict[str, ListedRefund] = field(default_factory=dict)
    known_at: dict[str, datetime] = field(default_factory=dict)
    listed_as_of: datetime = LONG_AGO
    totals: tuple[Total, ...] = ()  # by the shop's date, oldest first
    from_an_older_release: bool = False

    @property
    def total(self) -> int:
        return self.totals[-1].amount if self.totals else 0

    def standing(self, rulings: Mapping[str, Ruling]) -> dict[str, Ruling]:
        entries = self.entries
        return {
            key: said for key, said in rulings.items() if key not in entries or said.holds_for(entries[key])
        }

    def with_refund(self, refund: ExternalRefund, at: datetime) -> "ExternalRecords":
        failed_at = {key: when for key, when in self.failed_at.items() if key != refund.key}
        if refund.receipt.failed:
            failed_at[refund.key] = self.failed_at.get(refund.key, at)
        is_news = refund.key not in self.refunds or failed_at != self.failed_at
        refunds = self.refunds | {refund.key: refund}
        return replace(self, revision=self.revision + is_news, refunds=refunds, failed_at=failed_at)

    def with_list(self, changed: Sequence[ListedRefund], as_of: datetime, at: datetime) -> "ExternalRecords":
        return replace(
            self,
            revision=self.revision + bool(changed),
            listed=self.listed | {refund.reference: refund for refund in changed},
            known_at={refund.reference: at for refund in changed} | self.known_at,
            listed_as_of=max(as_of, self.listed_as_of),
        )

    def has_total(self, amount: int, as_of: datetime) -> bool:
        """Every export of a file may have the same date. Of those, the highest is taken for the latest."""
        return any(total.as_of == as_of and total.amount >= amount for total in self.totals)

    def with_total(self, amount: int, as_of: datetime, at: datetime) -> "ExternalRecords":
        if self.has_total(amount, as_of):
            return self
        is_news = amount != self.total
        # A version was made before any later one arrived, however late it came itself.
        known_at = min([at, *(total.known_at for total in self.totals if total.as_of > as_of)])
        totals = sorted((*self.totals, Total(as_of, amount, known_at)), key=lambda total: total.as_of)
        return replace(self, revision=self.revision + is_news, totals=tuple(totals))

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self._entries(frozenset())

    def entries_given(self, rulings: Mapping[str, Ruling]) -> dict[str, Entry]:
        """The shop may have taken out of its total an entry that a person struck out of its list."""
        struck = {key for key, said in self.standing(rulings).items() if said.answer == "never_paid"}
        return self._entries(struck) if struck and self.totals else self.entries

    def _entries(self, struck: Collection[str]) -> dict[str, Entry]:
        listed = [self._entry(refund) for refund in self.listed.values() if refund.status != "failed"]
        in_totals = [entry._replace(status="deleted") if entry.key in struck else entry for entry in listed]
        return {entry.key: entry for entry in (*listed, *self._rises(in_totals))}

    def _entry(self, refund: ListedRefund) -> Entry:
        known_at = self.known_at[refund.reference]
        return Entry(
            key=f"shop:{refund.reference}",
            amount=refund.amount,
            made_by=min(known_at, refund.at + CLOCK_SKEW) if refund.at else known_at,
            made_at=min(known_at, refund.at or refund.listed_at or known_at),
            status=refund.status,
            references=tuple(filter(None, (refund.reference, refund.provider_reference))),
            names=refund.ledger_refund_id,
            payment=refund.payment,
            items=refund.items,
        )

    def _rises(self, listed: list[Entry]) -> list[Entry]:
        """Each rise of the total is an entry, less what the list accounts for. A fall deletes the oldest."""
        rises: list[Entry] = []
        deleted: Counter[str] = Counter()
        previous = risen = explained = maybe_explained = 0
        for total in self.totals:
            change, previous = total.amount - previous, total.amount
            if change > 0:
                risen += change
                # The list accounts for some of it for certain, and entries in doubt may for more.
                in_the_list, deleted[f"total:{risen}"] = fill(
                    change,
                    [
                        self._listed_by(total.known_at, listed, paid=True) - explained,
                        self._listed_by(total.known_at, listed, paid=False) - maybe_explained,
                    ],
                )
                explained, maybe_explained = (
                    explained + in_the_list,
                    maybe_explained + deleted[f"total:{risen}"],
                )
                rises.append(Entry(f"total:{risen}", change - in_the_list, total.known_at, total.known_at))
            elif change < 0:
                cuts = fill(-change, [rise.amount - deleted[rise.key] for rise in rises])
                deleted.update({rise.key: cut for rise, cut in zip(rises, cuts, strict=True)})
        kept = [rise._replace(amount=rise.amount - deleted[rise.key]) for rise in rises]
        gone = [r._replace(key=f"{r.key}:deleted", amount=deleted[r.key], status="deleted") for r in rises]
        return [entry for entry in (*kept, *gone) if entry.amount]

    def _listed_by(self, moment: datetime, listed: list[Entry], paid: bool) -> int:
        """How much of the list a total could include, if the ledger had that total at this moment."""
        dates = (self.listed[entry.references[0]].at or LONG_AGO for entry in listed)
        return sum(
            entry.amount
            for entry, at in zip(listed, dates, strict=True)
            if entry.is_paid == paid and at - CLOCK_SKEW <= moment
        )
