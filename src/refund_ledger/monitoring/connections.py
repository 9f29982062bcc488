"""How each provider and shop is doing, from what the workers left in the database. Nothing is called."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ledger.domain.orders.provider import REPLACEMENT
from ledger.services import Ledger
from ledger.store.queries import backlogs, last_runs, transfers
from ledger.store.queries.backlogs import Retried
from ledger.store.queries.last_runs import Contact

MAX_REFUNDS = 200
# Work that a running worker would have done by now.
OVERDUE = timedelta(minutes=15)
MISSED_SYNCS = 3


class Verdict(NamedTuple):
    tone: Literal["good", "warn", "bad"]
    word: str
    text: str


class Unanswered(NamedTuple):
    """A part of an approved refund. If it `is_unclear`, it was sent and may have been paid."""

    provider: str
    order_id: str
    refund_id: str
    amount: int
    currency: str
    since: datetime
    is_unclear: bool


class Link(NamedTuple):
    """The ledger's dealings with one provider or shop."""

    provider: str
    contacts: Sequence[Contact]
    last_sent: datetime | None
    reads: Retried
    unclear: Sequence[Unanswered]
    unsent: Sequence[Unanswered]

    def last(self, job: last_runs.Job) -> datetime | None:
        return max((c.succeeded_at for c in self.contacts if c.job == job and c.succeeded_at), default=None)

    @property
    def last_failure(self) -> Contact | None:
        failures = {contact.failed_at: contact for contact in self.contacts if contact.failed_at}
        return failures[max(failures)] if failures else None

    def verdict(self, now: datetime, paused: bool) -> Verdict:
        if any(c.is_failing and (c.job == "sync" or self.reads.waiting) for c in self.contacts):
            return Verdict("bad", "failing", "The last attempt to read it failed.")
        if any(_has_lapsed(contact, now) for contact in self.contacts):
            return Verdict(
                "bad", "silent", "Its syncs have stopped. Check that the payment worker is running."
            )
        if self.unclear:
            return Verdict("warn", "needs a look", "Some sends got no clear answer, and may have been paid.")
        if not paused and any(now - each.since > OVERDUE for each in self.unsent):
            return Verdict("warn", "behind", "Approved refunds have waited more than 15 minutes to be sent.")
        if self.reads.oldest and now - self.reads.oldest > OVERDUE:
            return Verdict("warn", "behind", "Payments have waited more than 15 minutes to be read.")
        if not any(contact.every for contact in self.contacts):
            return Verdict(
                "warn", "not known", "No worker has synced it yet. It may be new, or not connected."
            )
        return Verdict("good", "working", "It answered its last sync, and nothing is overdue.")


class Connections(NamedTuple):
    """If there are `more` unanswered refunds than were looked at, the links' counts are too low."""

    links: list[Link]
    more: bool
    notifications: Retried
    last_sweep: datetime | None

    def of_workers(self, now: datetime) -> Verdict:
        if self.last_sweep is None:
            return Verdict("bad", "not seen", "No worker has finished its routine check yet.")
        if now - self.last_sweep > OVERDUE:
            return Verdict(
                "bad", "silent", "The routine checks have stopped. Check Temporal and the workers."
            )
        return Verdict("good", "working", "A worker finished a routine check in the last 15 minutes.")

    def of_notifications(self, now: datetime) -> Verdict:
        waiting = self.notifications
        if waiting.retried:
            return Verdict("bad", "failing", "The shop is not accepting some. Each is tried for a week.")
        if waiting.oldest and now - waiting.oldest > OVERDUE:
            return Verdict(
                "warn", "not sent", "No worker is sending them. That is right if your shop takes none."
            )
        return Verdict("good", "on time", "None has waited more than 15 minutes.")


def survey(ledger: Ledger, configured: Collection[str]) -> Connections:
    """`configured` are the providers that this process knows of. The workers may have others."""
    unanswered = list(_unanswered(ledger, backlogs.UNKNOWN_OUTCOMES, backlogs.UNPAID_REFUNDS))
    with ledger.store.connection() as connection:
        contacts, reads = last_runs.contacts(connection), backlogs.due_reads(connection)
        names = {*configured, *backlogs.followed_providers(connection)}
        names |= {each.provider for each in contacts} | {each.provider for each in unanswered}
        links = [
            Link(
                provider=name,
                contacts=[each for each in contacts if each.provider == name],
                last_sent=transfers.last_sent(connection, name),
                reads=reads.get(name, Retried()),
                unclear=[each for each in unanswered if each.provider == name and each.is_unclear],
                unsent=[each for each in unanswered if each.provider == name and not each.is_unclear],
            )
            for name in sorted(names)
        ]
        more = len({each.refund_id for each in unanswered}) >= MAX_REFUNDS
        return Connections(
            links, more, backlogs.notifications(connection), last_runs.last(connection, "sweeper")
        )


def unclear_sums(ledger: Ledger) -> tuple[dict[str, int], bool]:
    """By currency, what was sent with no clear answer, and whether there may be more."""
    unclear = [each for each in _unanswered(ledger, backlogs.UNKNOWN_OUTCOMES) if each.is_unclear]
    sums: Counter[str] = Counter()
    for each in unclear:
        if each.provider != REPLACEMENT:
            sums[each.currency] += each.amount
    return dict(sums), len({each.refund_id for each in unclear}) >= MAX_REFUNDS


def _unanswered(ledger: Ledger, *waiting: backlogs.Backlog) -> Iterator[Unanswered]:
    with ledger.store.connection() as connection:
        found = backlogs.oldest_refunds(connection, waiting, MAX_REFUNDS)
    skipping = ledger.store.skipping()  # Every page of the console names what was skipped.
    for order_id, refund_id in found:
        state = None
        with skipping:
            state = ledger.orders.get(order_id)
        if state is None:
            continue
        refund = state.refunds[refund_id]
        for leg in refund.legs:
            if leg.status in ("held", "executing", "unknown") and not leg.is_manual:
                yield Unanswered(
                    provider=leg.plan.provider,
                    order_id=order_id,
                    refund_id=refund_id,
                    amount=leg.plan.amount,
                    currency=state.order.currency,
                    since=leg.begun_at or refund.stage_since,
                    is_unclear=leg.status == "unknown",
                )


def _has_lapsed(contact: Contact, now: datetime) -> bool:
    if contact.every is None or contact.succeeded_at is None:
        return False
    return now - contact.succeeded_at > max(contact.every * MISSED_SYNCS, OVERDUE)
