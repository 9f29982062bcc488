"""Keeps the ledger level with the providers: follows their changes, and reads the payments that are due."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from activities.payout import Payer
from activities.providers import ListsOrders, Provider, ProviderUnavailable, known
from activities.providers.patience import Patience
from activities.shop_orders import record_listed
from ledger.domain.common.errors import Unavailable
from ledger.domain.order_stream.events import RefundEvent
from ledger.domain.order_stream.refund import Refund
from ledger.domain.payments import sending
from ledger.finance.reconcile import close_outdated_by
from ledger.services import Ledger
from ledger.store import sync_queue
from ledger.store.queries import last_runs
from ledger.store.unreadable import Skipped

log = logging.getLogger(__name__)

# A provider's clock is not ours.
OVERLAP = timedelta(minutes=2)
BEGINNING = datetime(1970, 1, 1, tzinfo=UTC)
MAX_PASSES = 3
# For each provider.
MAX_FAILURES = 50
UNEXPECTED = "The worker met an unexpected error. Its log says which."


class Sync:
    def __init__(self, ledger: Ledger, providers: Mapping[str, Provider], reads_per_second: float) -> None:
        self._ledger = ledger
        self._providers = providers
        self._traits_of = ledger.store.traits_of
        self._payer = Payer(ledger.store, providers)
        self._spacing = 1 / reads_per_second
        self._next_read = 0.0

    def follow_changes(
        self, older_than: timedelta, everything: bool = False, skipped: Skipped | None = None
    ) -> list[str]:
        """Queues a read of each payment that changed. Returns why any account could not be followed.

        Asking what changed costs one call per hundred events, where polling costs four per payment.
        """
        traits = {name: self._traits_of(name) for name in self._providers}
        with self._ledger.store.connection() as connection:
            for name, provider in self._providers.items():
                if isinstance(provider, ListsOrders):
                    sync_queue.follow(connection, name)
            cursors = sync_queue.take_cursors(connection, traits, older_than)
        failures, patience = [], Patience()
        for cursor in cursors:
            try:
                with (
                    self._noting(cursor.provider, cursor.account, "sync", older_than or None),
                    patience.calling(cursor.provider),
                ):
                    self._follow(cursor, everything, skipped or self._ledger.store.skipping())
            except ProviderUnavailable as error:
                failures.append(f"{cursor.account or cursor.provider}: {error}")
                log.warning("Sync of %s", failures[-1])
        return failures

    def read_next(self) -> list[Refund] | None:
        """Reads one due payment and returns the refunds that it changed, or None if nothing is due."""
        with self._ledger.store.connection() as connection:
            due = sync_queue.take(connection, self._providers.keys())
        return None if due is None else self._read(due, self._ledger.store.skipping())

    def catch_up(self, everything: bool, on_read: Callable[[list[Refund]], None]) -> list[str]:
        """Reads now all that is outstanding, and again what that changed. Returns what could not be read."""
        skipped = self._ledger.store.skipping()
        failures = self.follow_changes(timedelta(0), everything, skipped)
        after, newest = 0, self._newest_hint()
        patience, failed = Patience(), Counter[str]()
        for _ in range(MAX_PASSES):
            while batch := self._outstanding(after, newest):
                for due in batch:
                    if failed[provider := due.provider or ""] >= MAX_FAILURES:
                        continue
                    try:
                        with patience.calling(provider):
                            on_read(self._read(due, skipped))
                    except ProviderUnavailable as error:
                        failures.append(f"{due.payment}: {error}")
                        failed[provider] += 1
                after = batch[-1].hint
            newest = self._newest_hint()
        return failures + skipped.messages

    def recover(self, on_read: Callable[[list[Refund]], None], even_if_unread: bool = False) -> list[str]:
        """After a restore: pause, doubt every open leg, and read all that changed since the backup."""
        self._ledger.admin.begin_recovery()
        undoubted = self._ledger.store.skipping()
        for order_id in {row.order_id for row in self._ledger.refunds.find(is_open=True)}:
            with undoubted:
                self._doubt_open_legs(order_id)
        failures = self.catch_up(False, on_read)
        if undoubted.streams:
            # Once mended, they would be paid as if nothing had been lost. No flag overrides this.
            advice = "Those orders have open refunds. Mend them, and run `recover` again."
            raise Unavailable("\n".join([*undoubted.messages, advice]))
        unread = self._ledger.refunds.providers_in_use() - self._providers.keys()
        failures += [f"{provider}: This process has no key for it." for provider in unread]
        if even_if_unread or not failures:
            self._ledger.admin.finish_recovery(failures)
        return failures

    def _doubt_open_legs(self, order_id: str) -> None:
        store = self._ledger.store
        state = store.change(order_id, partial(sending.doubt_open_legs, traits=store.traits)).state
        routes = {(leg.plan.payment, leg.plan.to) for each in state.refunds.values() for leg in each.legs}
        with store.connection() as connection:
            for payment, via in routes | {(payment, None) for payment in state.payments}:
                sync_queue.hint_payment(connection, order_id, payment, via)

    def _follow(self, cursor: sync_queue.Cursor, everything: bool, skipped: Skipped) -> None:
        provider, traits = self._providers[cursor.provider], self._traits_of(cursor.provider)
        since = BEGINNING if everything else max(BEGINNING, cursor.synced_to - OVERLAP)
        if isinstance(provider, ListsOrders):
            record_listed(
                self._ledger, known.about(cursor.provider).title, provider.orders_since(since), skipped
            )
        # Where its list of changes does not go back far enough, each of its payments is read.
        every_payment = traits.change_history is not None and cursor.now - since > traits.change_history
        changed = set() if every_payment else set(provider.changed_since(since, cursor.account or None))
        with self._ledger.store.connection() as connection:
            if every_payment:
                sync_queue.hint_account(connection, cursor.provider, cursor.account)
            sync_queue.hint(connection, cursor.provider, traits, changed)
            sync_queue.advance_cursor(connection, cursor)

    @contextmanager
    def _noting(
        self, provider: str, account: str, job: last_runs.Job, every: timedelta | None = None
    ) -> Iterator[None]:
        """Keeps how it went, for people who cannot read this process's log."""

        def note(error: str | None) -> None:
            with self._ledger.store.connection() as connection:
                last_runs.record_contact(
                    connection, provider, account, job, every, self._ledger.store.clock(), error
                )

        try:
            yield
        except Exception as error:
            # Only a provider's own errors are known to quote no secret.
            note(str(error) if isinstance(error, ProviderUnavailable) else UNEXPECTED)
            raise
        note(None)

    def _newest_hint(self) -> int:
        with self._ledger.store.connection() as connection:
            return sync_queue.newest_hint(connection)

    def _outstanding(self, after: int, until: int) -> list[sync_queue.DueRead]:
        with self._ledger.store.connection() as connection:
            return sync_queue.outstanding(connection, self._providers.keys(), after, until)

    def _read(self, due: sync_queue.DueRead, skipped: Skipped) -> list[Refund]:
        """A read of an order that is skipped stays in the queue."""
        with skipped:
            return self._read_payment(due, skipped)
        return []

    def _read_payment(self, due: sync_queue.DueRead, skipped: Skipped) -> list[Refund]:
        time.sleep(max(0, self._next_read - time.monotonic()))
        self._next_read = time.monotonic() + self._spacing
        changed: list[Refund] = []
        order = self._ledger.orders.get(due.order_id).order
        for payment in order.payments:
            via = None if due.provider == payment.provider else due.provider
            # The shop may have corrected the payment's provider since the hint.
            is_anothers = via is not None and self._traits_of(via).own_payments_only
            if payment.reference == due.payment and not is_anothers:
                provider = via or payment.provider
                with self._noting(provider, payment.account or "", "read"):
                    snapshot, change = self._payer.read(
                        due.order_id, payment.of(order), thorough=True, via=via
                    )
                if snapshot.refunds:
                    close_outdated_by(self._ledger, provider, snapshot.refunds, skipped)
                touched = {event.refund_id for event in change.events if isinstance(event, RefundEvent)}
                changed = [change.state.refunds[refund_id] for refund_id in touched]
        with self._ledger.store.connection() as connection:
            sync_queue.finish(connection, due)
        return changed
