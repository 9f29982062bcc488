"""Reconciles against each provider that gives a statement: on demand, and daily from a Temporal Schedule."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from datetime import timedelta
from typing import NamedTuple

from temporalio import activity
from temporalio.exceptions import CancelledError

from activities import messages
from activities.providers import GivesStatements, Provider, ProviderUnavailable, known
from activities.providers.patience import Patience
from ledger.finance import periods, runs
from ledger.finance.periods import Period
from ledger.finance.reconcile import LOOK_BACK, Reading, Reconciliation, Source, reconcile
from ledger.services import Ledger
from ledger.store import sync_queue
from ledger.store.queries.reconciliations import Run

# Each daily run covers a week, so that a few missed days leave no gap.
DAILY_SPAN = timedelta(days=7)


class Account(NamedTuple):
    """The shop's own account at a provider has no `name`."""

    provider: str
    name: str = ""


class Reconciler:
    def __init__(self, ledger: Ledger, providers: Mapping[str, Provider]) -> None:
        self._ledger = ledger
        self.providers = {name: each for name, each in providers.items() if isinstance(each, GivesStatements)}

    def accounts(self) -> list[Account]:
        with self._ledger.store.connection() as connection:
            followed = sync_queue.followed_accounts(connection, self.providers.keys())
        return sorted({*map(Account, self.providers), *map(Account._make, followed)})

    def against_api(
        self, period: Period, accounts: Sequence[Account], progress: Callable[[int], None]
    ) -> Reconciliation:
        period = self._so_far(period)
        return Reconciliation.of(period, [self._read(period, account, progress) for account in accounts])

    @activity.defn(name=messages.RECONCILE)
    def daily(self) -> int:
        """Does the run that somebody left under this workflow's id, or else the daily one.

        Returns how many exceptions it raised.
        """
        store = self._ledger.store
        if asked := runs.find(store, activity.info().workflow_id or ""):
            # Whoever asked sees a failure at once and can ask again, so it is not raised for a retry.
            return (asked if asked.ended_at else self._run(asked)[0]).raised
        zone = periods.zone_of(self._ledger.admin.state())
        today = periods.midnight(store.clock().astimezone(zone).date(), zone)
        run, outages = self._run(runs.new(store, None, None, Period(today - DAILY_SPAN, today)))
        if outages:
            raise ProviderUnavailable(outages[0])
        return run.raised

    def _run(self, run: Run) -> tuple[Run, list[str]]:
        """Also returns those of its failures that trying again might mend."""
        assert run.starts_at and run.ends_at
        period = self._so_far(Period(run.starts_at, run.ends_at))
        with runs.running(self._ledger, run) as underway:

            def progress(count: int) -> None:
                # Temporal interrupts only the activity's own thread.
                if activity.is_cancelled():
                    raise CancelledError
                activity.heartbeat(count)
                underway.heartbeat()

            results = self._read_side_by_side(period, progress)
            readings = [each for each in results.values() if isinstance(each, Reading)]
            errors = {account: each for account, each in results.items() if isinstance(each, str)}
            unread = {account.provider for account in errors}
            failures = [f"{account.name}: {why}" if account.name else why for account, why in errors.items()]
            underway.conclude(Reconciliation.of(period, readings, unread), failures)
        return underway.run, failures

    def _read_side_by_side(
        self, period: Period, progress: Callable[[int], None]
    ) -> dict[Account, Reading | str]:
        """Each provider has a thread. An account that cannot be read gives the reason, and hides no other."""
        accounts, patience = self.accounts(), Patience()

        def read(account: Account) -> Reading | str:
            progress(0)
            try:
                with patience.calling(account.provider):
                    return self._read(period, account, progress)
            except ProviderUnavailable as error:
                return str(error)

        with ExitStack() as stack:
            threads = {name: stack.enter_context(ThreadPoolExecutor(1)) for name in self.providers}
            started = {
                each: threads[each.provider].submit(copy_context().run, read, each) for each in accounts
            }
        return {account: future.result() for account, future in started.items()}

    def _so_far(self, period: Period) -> Period:
        """What the ledger pays while a provider is being listed belongs to a later run."""
        return Period(period.start, min(period.end, self._ledger.store.clock()))

    def _read(self, period: Period, account: Account, progress: Callable[[int], None]) -> Reading:
        provider, lines = account.provider, []
        for line in self.providers[provider].statement(
            period.start - LOOK_BACK, period.end, account.name or None
        ):
            lines.append(line)
            progress(1)
        source = Source(provider, known.about(provider).title, account.name, from_api=True)
        return reconcile(self._ledger, lines, period, source).readings[0]
