"""The two books of an order's refunds, and what is proved by laying one beside the other.

One book holds payments: money that a provider confirms or that a person recorded, whoever made it.
The other holds the entries of the shop's list. Some entries are copies of payments, and nothing here
guesses which. With L linked by proof, P in other payments and S in other entries, the customer has had
at least L + max(P, S), and at most min(P, S) more. The dates can only narrow that.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ledger.domain.external_refunds.records import Entry, ExternalRecords, ListedRefund, Payout, Ruling


@dataclass(frozen=True)
class Books:
    """Every dictionary but the first is keyed by entry."""

    payouts: dict[str, Payout]
    entries: dict[str, Entry]
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the payouts that it is a copy of
    instead_of: dict[str, str] = field(default_factory=dict)  # the refund of ours that the shop paid with it
    moved: dict[str, int] = field(default_factory=dict)  # what of it, unlinked, did reach the customer
    proved: dict[str, int] = field(default_factory=dict)  # what of that is a copy of no payout
    doubted: dict[str, int] = field(default_factory=dict)  # what it may add beyond that

    @property
    def in_doubt(self) -> int:
        return sum(self.doubted.values())

    def adds(self, key: str) -> int:
        """The most that an entry could add to the payouts."""
        return self.proved.get(key, 0) + self.doubted.get(key, 0)


def compare(payouts: Sequence[Payout], records: ExternalRecords, rulings: Mapping[str, Ruling]) -> Books:
    """The result depends on the records alone, and not on the order in which they came."""
    entries, said = _with_rulings(records, rulings, {payout.key for payout in payouts if payout.failed_at})
    books = Books({payout.key: payout for payout in payouts}, {entry.key: entry for entry in entries})
    entries = [entry for entry in entries if entry.key not in said or said[entry.key].answer != "never_paid"]

    contested = _link(books, entries, said, records.listed)
    unlinked, uncopied = _what_links_leave(books, entries)

    # An entry cannot be a copy of what a person told it apart from, or of the refund that it paid instead.
    apart = {key: set(ruling.apart_from) for key, ruling in said.items()}
    paid = [entry for entry in entries if unlinked[entry.key] and (entry.is_paid or entry.key in said)]
    paid = [entry for entry in paid if entry.key not in contested]
    for entry in entries:
        if entry.names and (entry.is_paid or entry.key in said):
            named = [payout for payout in payouts if payout.refund_id == entry.names]
            if all(_was_unpaid(payout, entry) for payout in named):
                books.instead_of[entry.key] = entry.names
                apart.setdefault(entry.key, set()).update(payout.key for payout in named)

    failed = [payout for payout in payouts if payout.failed_at]
    live = [payout for payout in payouts if not payout.failed_at]

    def rules_out(entry: Entry) -> set[str]:
        """A record of a payout that failed has that payout's amount, unless it is only part of a total."""
        others = (
            p.key for p in failed if not entry.is_total and entry.amount not in (p.amount, p.refund_amount)
        )
        return apart.get(entry.key, set()).union(others)

    maybe_failed = _overlap(failed, uncopied, paid, unlinked, rules_out)
    books.moved.update({entry.key: unlinked[entry.key] - maybe_failed[entry.key] for entry in paid})
    maybe_copied = _overlap(live, uncopied, paid, books.moved, rules_out)
    for key, amount in unlinked.items():
        if proved := books.moved.get(key, 0) - maybe_copied.get(key, 0):
            books.proved[key] = proved
        if amount > proved:
            books.doubted[key] = amount - proved
    return books


def _with_rulings(
    records: ExternalRecords, rulings: Mapping[str, Ruling], failed: set[str]
) -> tuple[list[Entry], dict[str, Ruling]]:
    """The entries, paid and oldest first, and what people said of them that still holds."""
    listed = records.entries_given(rulings)
    said = {key: ruling for key, ruling in records.standing(rulings).items() if key in listed}
    entries, is_followed = [], False
    for key, entry in reversed(listed.items()):
        if entry.is_total and entry.is_paid:
            is_struck_out = key in said and (
                said[key].answer == "never_paid" or failed & set(said[key].same_as)
            )
            if is_struck_out and is_followed:
                # The shop may have taken it out, and then the next rise was that much more than it seems.
                entry = entry._replace(status="unconfirmed")
                del said[key]
            is_followed |= key not in said
        entries.append(entry)
    return sorted(entries, key=lambda entry: (not entry.is_paid, entry.made_by, entry.key)), said


def _link(
    books: Books, entries: Sequence[Entry], said: Mapping[str, Ruling], listed: Mapping[str, ListedRefund]
) -> set[str]:
    """By a person's word, by a payout's reference, or by naming a refund that was paid for that amount.

    Returns the entries that would be linked, had a person not given their payout to another.
    """
    by_reference, by_refund = defaultdict(list), defaultdict(list)
    for payout in books.payouts.values():
        by_reference[payout.reference].append(payout)
        # Where the shop itself paid, its own record is the copy, even once that is deleted or has failed.
        own = listed.get(payout.reference or "")
        is_the_shops = (
            own is not None and own.amount == payout.amount and own.ledger_refund_id == payout.refund_id
        )
        if payout.is_confirmed and not payout.failed_at and not is_the_shops:
            by_refund[payout.refund_id].append(payout)

    for entry in entries:
        if entry.key in said and said[entry.key].answer == "same":
            books.links[entry.key] = said[entry.key].same_as
            continue
        ruled_out = said[entry.key].apart_from if entry.key in said else ()
        carried = (payout for reference in entry.references for payout in by_reference[reference])
        carried = (payout for payout in carried if payout.is_unique or payout.begun_at <= entry.made_by)
        if same := [p.key for p in carried if p.amount == entry.amount and p.key not in ruled_out]:
            books.links[entry.key] = (min(same),)

    proofs = [entry.key for entry in entries if entry.status != "deleted" and entry.key not in said]
    taken = {payout for key in proofs for payout in books.links.get(key, ())}
    given = {payout for key in said for payout in books.links.get(key, ())}
    contested = set()
    for entry in entries:
        if entry.names and entry.key not in books.links and entry.key not in said:
            if legs := _named_legs(entry, by_refund[entry.names], taken | given):
                books.links[entry.key] = legs
                taken.update(legs)
            elif _named_legs(entry, by_refund[entry.names], taken):
                contested.add(entry.key)
    return contested


def _named_legs(entry: Entry, legs: Sequence[Payout], taken: set[str]) -> tuple[str, ...]:
    """A shop may list each leg, or all of them as one sum."""
    # An entry that seems older than the send may only have a slow clock, but that is no proof.
    free = [
        leg for leg in legs if leg.key not in taken and leg.begun_at.replace(microsecond=0) <= entry.made_at
    ]
    for group in (*([leg] for leg in free), free):
        if sum(leg.amount for leg in group) == entry.amount:
            return tuple(leg.key for leg in group)
    return ()


def _what_links_leave(books: Books, entries: Sequence[Entry]) -> tuple[dict[str, int], dict[str, int]]:
    """Of each entry, and of each payout. A payout whose copy was deleted may be copied again."""
    unlinked = {entry.key: entry.amount for entry in entries}
    uncopied = {key: payout.amount for key, payout in books.payouts.items()}
    for key, copied in books.links.items():
        for payout in (books.payouts[each] for each in copied if each in books.payouts):
            shared = min(unlinked[key], payout.amount)
            unlinked[key] -= shared
            if books.entries[key].status != "deleted":
                uncopied[payout.key] = max(0, uncopied[payout.key] - shared)
    return unlinked, uncopied


def _was_unpaid(payout: Payout, entry: Entry) -> bool:
    """Whether it was unsent, or had failed, when the shop made this entry."""
    return entry.made_by < payout.begun_at or bool(payout.failed_at and payout.failed_at <= entry.made_at)


def _overlap(
    payouts: Sequence[Payout],
    uncopied: Mapping[str, int],
    entries: Sequence[Entry],
    amounts: Mapping[str, int],
    rules_out: Callable[[Entry], set[str]],
) -> dict[str, int]:
    """The most of each entry that could be a copy of these payouts. No copy is older than its original."""
    later = deque(sorted(payouts, key=lambda payout: payout.begun_at))
    earlier: dict[str, int] = {}
    overlap, begun, unused = {}, 0, 0
    for entry in sorted(entries, key=lambda entry: (entry.made_by, entry.key)):
        while later and later[0].begun_at <= entry.made_by:
            key = later.popleft().key
            earlier[key] = uncopied[key]
            begun, unused = begun + uncopied[key], unused + uncopied[key]
        possible = begun - sum(earlier.get(key, 0) for key in rules_out(entry))
        overlap[entry.key] = min(amounts[entry.key], possible, unused)
        unused -= overlap[entry.key]
    return overlap
