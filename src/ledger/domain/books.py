"""The two books of an order's refunds, and what is proved by laying one beside the other.

One book holds payments: money that a provider confirms or that a person recorded, whoever made it.
The other holds the entries of the shop's list. Some entries are copies of payments, and nothing here
guesses which. With L linked by proof, P in other payments and S in other entries, the customer has had
at least L + max(P, S), and at most min(P, S) more. The dates can only narrow that.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ledger.domain.external_records import Entry, Payout, Ruling


@dataclass(frozen=True)
class Books:
    """Each dictionary but the first is keyed by entry. An entry in none of the last three adds nothing."""

    payouts: dict[str, Payout] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the payouts that it is a copy of
    proved: dict[str, int] = field(default_factory=dict)  # what it adds to the payouts for certain
    doubted: dict[str, int] = field(default_factory=dict)  # what it may add beyond that
    instead_of: dict[str, str] = field(default_factory=dict)  # the refund of ours that the shop paid with it

    @property
    def in_doubt(self) -> int:
        return sum(self.doubted.values())

    def adds(self, key: str) -> int:
        """The most that an entry could add."""
        return self.proved.get(key, 0) + self.doubted.get(key, 0)


def compare(payouts: Sequence[Payout], listed: Iterable[Entry], rulings: Mapping[str, Ruling]) -> Books:
    """The result depends on the records alone, and not on the order in which they are given."""
    entries = sorted(listed, key=lambda entry: (not entry.is_paid, entry.made_by, entry.key))
    books = Books({payout.key: payout for payout in payouts}, {entry.key: entry for entry in entries})
    # A person spoke of the entry as it was. If the shop changes the amount, their word lapses.
    ruled = {e.key: rulings[e.key] for e in entries if e.key in rulings and rulings[e.key].amount == e.amount}
    said = {key: ruling.answer for key, ruling in ruled.items()}

    books.links.update({key: ruling.same_as for key, ruling in ruled.items() if ruling.answer == "same"})
    seen_linked = {key for ruling in ruled.values() for key in ruling.beside}
    _link_by_proof(books, [entry for entry in entries if entry.key not in said], seen_linked)
    unlinked = {entry.key: entry.amount for entry in entries if said.get(entry.key) != "never_paid"}
    uncopied = {payout.key: payout.amount for payout in payouts}
    for key, copied in books.links.items():
        for payout in (books.payouts[each] for each in copied if each in books.payouts):
            shared = min(unlinked[key], payout.amount)
            unlinked[key] -= shared
            uncopied[payout.key] = max(0, uncopied[payout.key] - shared)

    # From here on, an entry is one that the shop or a person says was paid, and that may be a copy.
    open_entries = [
        entry
        for entry in entries
        if unlinked.get(entry.key)
        and (entry.is_paid or entry.key in said)
        and said.get(entry.key) != "separate"
    ]
    for entry in open_entries:
        if entry.names and entry.key not in said and _was_unpaid(entry.names, payouts, entry):
            books.instead_of[entry.key] = entry.names
    failed = [payout for payout in payouts if payout.failed_at]
    sizes = {size for payout in failed for size in (payout.amount, payout.refund_amount)}
    maybe_failed = _overlap(
        [(payout.begun_at, uncopied[payout.key]) for payout in failed],
        {
            entry.key: (entry.made_by, unlinked[entry.key])
            for entry in open_entries
            if (entry.is_total or entry.amount in sizes)
            and entry.key not in books.instead_of
            and entry.key not in said
        },
    )
    maybe_copied = _overlap(
        [(payout.begun_at, uncopied[payout.key]) for payout in payouts if not payout.failed_at],
        {e.key: (e.made_by, unlinked[e.key] - maybe_failed.get(e.key, 0)) for e in open_entries},
    )

    for key, amount in unlinked.items():
        may_be_unpaid = not books.entries[key].is_paid and key not in said
        doubt = amount if may_be_unpaid else maybe_failed.get(key, 0) + maybe_copied.get(key, 0)
        if doubt:
            books.doubted[key] = doubt
        if amount > doubt:
            books.proved[key] = amount - doubt
    return books


def _link_by_proof(books: Books, entries: Sequence[Entry], seen_linked: set[str]) -> None:
    """An entry carries a payout's reference, or names a refund of ours that was paid for that amount."""
    by_reference: dict[str | None, list[Payout]] = {}
    by_refund: dict[str | None, list[Payout]] = {}
    for payout in books.payouts.values():
        by_reference.setdefault(payout.reference, []).append(payout)
        if payout.is_confirmed and not payout.failed_at:
            by_refund.setdefault(payout.refund_id, []).append(payout)

    for entry in entries:
        carried = (payout for reference in entry.references for payout in by_reference.get(reference, ()))
        if same := [payout.key for payout in carried if payout.amount == entry.amount]:
            books.links[entry.key] = (min(same),)

    taken = {key for copied in books.links.values() for key in copied}
    for entry in entries:
        if entry.names and entry.key not in books.links:
            legs = by_refund.get(entry.names, [])
            legs = [leg for leg in legs if leg.begun_at <= entry.made_by]
            legs = [leg for leg in legs if leg.key not in taken or entry.key in seen_linked]
            # A shop may list each leg, or all of them as one sum.
            for group in (*([leg] for leg in legs), legs):
                if sum(leg.amount for leg in group) == entry.amount:
                    books.links[entry.key] = tuple(leg.key for leg in group)
                    taken.update(books.links[entry.key])
                    break


def _was_unpaid(refund_id: str, payouts: Sequence[Payout], entry: Entry) -> bool:
    """Whether the refund was unsent, or had failed, when the shop made this entry."""
    return all(
        entry.made_by < payout.begun_at or (payout.failed_at and payout.failed_at <= entry.made_at)
        for payout in payouts
        if payout.refund_id == refund_id
    )


def _overlap(
    originals: Iterable[tuple[datetime, int]], copies: Mapping[str, tuple[datetime, int]]
) -> dict[str, int]:
    """The most of each copy that the originals could account for. No copy is older than its original."""
    later, available, overlap = deque(sorted(originals)), 0, {}
    for key, (made_by, amount) in sorted(copies.items(), key=lambda copy: (copy[1][0], copy[0])):
        while later and later[0][0] <= made_by:
            available += later.popleft()[1]
        overlap[key] = min(available, amount)
        available -= overlap[key]
    return overlap
