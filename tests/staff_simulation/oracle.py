"""Judges the ledger by what the customer really received. It imports nothing of the ledger's.

Each check returns a complaint or None. An exemption is counted only where it turned a failure into a pass.
"""

from collections import Counter

from tests.staff_simulation.truth import BOUGHT, PRICES

FALSE_NOTE = "a false note that meets the proof, in the figures"


class Oracle:
    def __init__(self, payments, told):
        self._payments, self._told = payments, told
        self.exemptions = set()
        self.checks = Counter()

    # Nothing moves without a person once the ledger has been told of what could make it a second payment.

    def check_payout(self, refund_id, amount, goods, is_resend):
        self.checks["payouts"] += 1
        heard = [money for money in self._told.money if money.status != "failed"]
        complaint = self._objection(refund_id, amount, goods, heard)
        if not complaint:
            return None
        if is_resend:
            # The first send may have been paid, and only another under the same key can settle that.
            return self._exempt("a send repeated under its key")
        disguised = {entry.money for entry in self._passing_for_ours()}
        if not self._objection(refund_id, amount, goods, [m for m in heard if m not in disguised]):
            return self._exempt("a false note that meets the proof, before a payout")
        if not self._told.consents[refund_id].by_person:
            # What was told before the approval only: anything later is news, whatever its note says.
            approved = self._told.consents[refund_id].approved
            disguised |= {money for money in self._passing_for_unpaid() if self._told.money[money] < approved}
            if not self._objection(refund_id, amount, goods, [m for m in heard if m not in disguised]):
                return self._exempt("a false note on an unpaid refund of that amount")
        return complaint

    def _objection(self, refund_id, amount, goods, heard):
        told, consent = self._told, self._told.consents[refund_id]
        by_staff = [money for money in heard if not money.refund_id]
        for money in by_staff:
            is_settled = (refund_id, money) in told.cleared or (money in told.answered and not money.is_real)
            if told.money[money] > (consent.retried or consent.approved) and not is_settled:
                return f"paid with nobody shown {money.reference}, which was reported after the approval"
        if consent.retried:
            # Reviewers answer truthfully when asked, so this retry was accepted with no question.
            for money in heard:
                is_news = consent.approved < told.money[money] < consent.retried
                if is_news and money.is_real and money.instead_of == refund_id:
                    return f"retried, though {money.reference} had paid it and had been reported"
        if consent.by_person or consent.retried:
            return None
        for money in by_staff:
            if not self._is_explained(money):
                return f"paid automatically, though nothing says what {money.reference} was for"
        others = [m for m in heard if m.refund_id != refund_id and (refund_id, m) not in told.cleared]
        had = sum(money.amount for money in others if money.is_real and money.goods == goods)
        if goods and had + amount > PRICES[goods] * BOUGHT[goods]:
            return f"paid automatically for a {goods}, though {had} had been reported for that line"
        return None

    def _is_explained(self, money):
        return money in self._told.answered or any(
            (entry.itemised and self._told.dated) or (entry.note and entry.note == money.instead_of)
            for entry in self._told.entries
            if entry.money is money
        )

    # Whatever became of a send, its refund is paid once, and its money is held until the ledger is told.

    def check_sends(self, open_legs):
        ours = [money for money in self._payments if money.refund_id and money.is_real]
        self.checks["sends followed"] += bool(ours)
        first = {}
        for money in ours:
            if first.setdefault(money.refund_id, money) is not money:
                return f"paid twice, as {first[money.refund_id].reference} and {money.reference}"
            if not money.by_hand and money not in self._told.confirmed and money.leg_id not in open_legs:
                return f"released, though {money.reference} had paid it"
        return None

    # The truth lies between `refunded` and `refunded + in_doubt`. Each bound needs only its own premise.

    def check_figures(self, refunded, in_doubt, open_legs):
        real = [money for money in self._payments if money.is_real]
        truth = sum(money.amount for money in real)
        in_flight = sum(money.amount for money in real if money.leg_id in open_legs)
        complaint = f"the customer has had {truth}, and the ledger says {refunded} with {in_doubt} in doubt"
        if self._all_that_is_listed_is_real():
            self.checks["lower bounds"] += 1
            if refunded > truth and not self._is_excused(refunded - truth, self._reasons_for_an_excess()):
                return f"too much is counted: {complaint}"
        unreported = {money for money in real if money not in self._told.money}
        if unreported <= self._told.masked:
            self.checks["upper bounds"] += 1
            missing = truth - in_flight - refunded - in_doubt
            if missing > 0 and not self._is_excused(missing, self._reasons_for_a_shortfall(unreported)):
                return f"too little is counted: {complaint}"
        return None

    def _all_that_is_listed_is_real(self):
        told = self._told
        listed = [entry.money for entry in told.listed]
        return len(listed) == len(set(listed)) and all(
            money.is_real or money in told.failed for money in (*listed, *told.confirmed)
        )

    def _reasons_for_an_excess(self):
        told = self._told
        # Staff wrote it down first and paid later. It reads like two payments, and was not real when listed.
        early = [entry.money for entry in told.listed if entry.at < entry.money.begun_at]
        # With no date, and first exported after the failure, it reads like staff paying in our place.
        late = [
            entry.money
            for entry in told.listed
            if not told.dated
            and entry.note
            and entry.note == entry.money.refund_id
            and entry.money.failed_at
            and entry.money.failed_at < told.entries.get(entry, entry.at)
        ]
        # A provider's word replaces a person's, until the next reading brings the failure too.
        overruled = [m for m in told.reversed_by_hand if told.last_read.get(m, "failed") != "failed"]
        return {
            "a late reading that contradicts a reversal by hand": overruled,
            "an entry that was written before its payment": early,
            "an undated copy of our refund that came after its failure": late,
            FALSE_NOTE: [entry.money for entry in self._passing_for_ours()],
        }

    def _reasons_for_a_shortfall(self, masked):
        return {
            FALSE_NOTE: [entry.money for entry in self._passing_for_ours()],
            # A failed refund left the total and another took its place, so the total said nothing new.
            "a total that did not rise": masked,
        }

    def _is_excused(self, error, reasons):
        """Each reason excuses no more than the money that it is about."""
        needed = set()
        for name, payments in reasons.items():
            if payments and error > 0:
                needed.add(name)
                error -= sum(money.amount for money in payments)
        if error <= 0:
            self.exemptions |= needed
        return error <= 0

    # Notes that no ledger could see through

    def _passing_for_ours(self):
        """Entries for other money that look exactly like the shop's one copy of a payment of ours."""
        told = self._told
        for ours in self._payments:
            alike = [
                entry
                for entry, first_listed in told.entries.items()
                if ours.refund_id
                and (entry.note, entry.money.amount) == (ours.refund_id, ours.amount)
                and (entry.at if told.dated else first_listed) >= ours.asked_at
            ]
            if alike and not any(entry.money is ours for entry in alike):
                yield alike[0]

    def _passing_for_unpaid(self):
        """Money for something else, noted exactly as if staff had paid one of our unpaid refunds."""
        paid = {money.refund_id for money in self._told.confirmed - self._told.failed}
        return {
            entry.money
            for entry in self._told.entries
            if entry.note not in paid and self._told.amounts.get(entry.note) == entry.money.amount
        }

    def _exempt(self, name):
        self.exemptions.add(name)


def check_same_figures(outcomes):
    """The same facts in another order give the same figures. Each outcome is an order and its figures."""
    (first, expected), *others = outcomes
    for other, figures in others:
        if figures != expected:
            return f"the order of arrival matters: {first} gives {expected}, and {other} gives {figures}"
    return None
