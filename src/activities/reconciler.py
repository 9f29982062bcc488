"""Reconciles against each provider that gives a statement: on demand, and daily from a Temporal Schedule."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from temporalio import activity

from activities import messages
from activities.providers import GivesStatements, Provider, ProviderUnavailable, known
from ledger.finance import periods
from ledger.finance.matching import Finding
from ledger.finance.periods import Period
from ledger.finance.reconcile import LOOK_BACK, Reconciliation, Source, raise_exceptions, reconcile
from ledger.services import Ledger
from ledger.store import sync_queue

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
        # What the ledger pays while a provider is being listed belongs to a later run.
        period = Period(period.start, min(period.end, self._ledger.store.clock()))
        findings: list[Finding] = []
        for provider, account in accounts:
            statement = self.providers[provider].statement
            lines = []
            for line in statement(period.start - LOOK_BACK, period.end, account or None):
                lines.append(line)
                progress(1)
            source = Source(provider, known.about(provider).title, account, from_api=True)
            findings += reconcile(self._ledger, lines, period, source).findings
        return Reconciliation(period, findings, sorted({account.provider for account in accounts}))

    @activity.defn(name=messages.RECONCILE)
    def daily(self) -> int:
        """Returns how many exceptions it raised."""
        zone, raised, unread = periods.zone_of(self._ledger.admin.state()), 0, None
        today = periods.midnight(self._ledger.store.clock().astimezone(zone).date(), zone)
        for account in self.accounts():
            try:
                result = self.against_api(Period(today - DAILY_SPAN, today), [account], activity.heartbeat)
                raised += raise_exceptions(self._ledger, result.differences)
            except ProviderUnavailable as error:
                unread = error  # One account that cannot be read must not hide the others' differences.
        if unread:
            raise unread
        return raised
