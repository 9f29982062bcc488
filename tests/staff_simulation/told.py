"""What the ledger has been told, and what people have said, kept apart from the ledger's own state."""

from itertools import count
from typing import NamedTuple


class Consent(NamedTuple):
    """What a refund's payment rests on. The numbers are turns, which order things within one instant."""

    by_person: bool
    approved: int
    retried: int | None = None


class Told:
    def __init__(self):
        self._turns = count(1)
        self.money = {}  # the turn at which each was first mentioned, by anyone
        self.confirmed = set()  # by the provider, or by the person who paid it
        self.failed = set()
        self.last_read = {}
        self.reversed_by_hand = set()
        self.entries = {}  # for each, the date of the oldest version that lists it
        self.dated = False
        self.newest_list = None
        self.pending = set()
        self.totals = []
        self.masked = set()  # in a total that was no higher than what the shop had already stated
        self.amounts = {}  # what each of the ledger's own refunds asked for
        self.consents = {}
        self.answered = set()
        self.cleared = set()  # each a refund, and money that a person said did not pay it
        self.struck, self.vouched = set(), set()  # entries that a person called never paid, and real

    def of_version(self, version):
        if version.is_total:
            self._of_total(version)
            return
        self.dated = version.is_dated
        if self.newest_list is None or version.at > self.newest_list.at:
            self.newest_list = version
        # What a person said of part of a total, they did not say of a record that they had not seen.
        self.struck -= set(version.entries) - set(self.entries)
        # Nor of one that the shop called pending then, and calls paid now.
        self.struck -= self.pending - set(self.newest_list.pending)
        self.pending = set(self.newest_list.pending)
        for entry in version.entries:
            self.entries[entry] = min(version.at, self.entries.get(entry, version.at))
            self._mention(entry.money)

    def of_payment(self, money, status):
        self._mention(money)
        self.confirmed.add(money)
        if status == "failed":
            self.failed.add(money)

    def of_reading(self, money, status):
        self.of_payment(money, status)
        self.last_read[money] = status

    def of_approval(self, refund_id, by_person):
        self.consents[refund_id] = Consent(by_person, next(self._turns))

    def of_retry(self, refund_id):
        self.consents[refund_id] = self.consents[refund_id]._replace(retried=next(self._turns))

    def of_answer(self, refund_id, answer, payments, entries):
        self.answered.update(payments)
        if answer == "separate":
            self.cleared.update((refund_id, money) for money in payments)
        self.vouched.difference_update(entries)
        self.struck.difference_update(entries)
        if answer != "same":
            (self.struck if answer == "never_paid" else self.vouched).update(entries)

    @property
    def listed(self):
        """What the shop or a person stands by. A CSV has no date, so no later export takes one back."""
        versions = [*self.totals, self.newest_list] if self.newest_list else self.totals
        return {entry for version in versions for entry in version.entries} - self.struck | self.vouched

    def _of_total(self, version):
        stated = {*self.entries, *(entry for total in self.totals for entry in total.entries)}
        self.totals.append(version)
        has_risen = version.total > sum(entry.money.amount for entry in stated)
        for entry in version.entries:
            if has_risen:
                self._mention(entry.money)
            elif entry.money not in self.money:
                self.masked.add(entry.money)

    def _mention(self, money):
        self.money.setdefault(money, next(self._turns))
        self.masked.discard(money)
