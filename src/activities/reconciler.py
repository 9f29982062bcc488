"""Reconciles against each provider that gives a statement: on demand, and daily from a Temporal Schedule."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from temporalio import activity

from activities import messages
from activities.providers import GivesStatements, Provider, ProviderUnavailable, known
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
        readings, unread, failures = [], set(), []
        with runs.running(self._ledger, run) as underway:

            def progress(count: int) -> None:
                activity.heartbeat(count)
                underway.heartbeat()

            for account in self.accounts():
                try:
                    readings.append(self._read(period, account, progress))
                except ProviderUnavailable as error:
                    # One account that cannot be read must not hide the others' differences.
                    unread.add(account.provider)
                    failures.append(f"{account.name}: {error}" if account.name else str(error))
            underway.conclude(Reconciliation.of(period, readings, unread), failures)
        return underway.run, failures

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
