"""Reconciles against Stripe's API: on demand, and daily from a Temporal Schedule."""

from collections.abc import Callable
from datetime import timedelta

from temporalio import activity

from activities import messages
from activities.providers import ProviderUnavailable
from activities.providers.stripe import StripeProvider
from ledger.finance import periods
from ledger.finance.matching import Finding
from ledger.finance.periods import Period
from ledger.finance.reconcile import LOOK_BACK, Reconciliation, raise_exceptions, reconcile
from ledger.services import Ledger

# Each daily run covers a week, so that a few missed days leave no gap.
DAILY_SPAN = timedelta(days=7)


class Reconciler:
    def __init__(self, ledger: Ledger, stripe: StripeProvider | None) -> None:
        self._ledger = ledger
        self._stripe = stripe

    def accounts(self) -> list[str]:
        """The platform's own is "", and is always among them."""
        with self._ledger.store.connection() as connection:
            rows = connection.execute("SELECT account FROM ledger.sync_cursors WHERE provider = 'stripe'")
            return sorted({"", *(account for (account,) in rows)})

    def against_api(
        self, period: Period, accounts: list[str], progress: Callable[[int], None]
    ) -> Reconciliation:
        if self._stripe is None:
            raise ProviderUnavailable(
                "Reading Stripe needs REFUND_LEDGER_STRIPE_API_KEY. Or pass --csv FILE."
            )
        # What the ledger pays while Stripe is being listed belongs to a later run.
        period = Period(period.start, min(period.end, self._ledger.store.clock()))
        findings: list[Finding] = []
        for account in accounts:
            lines = []
            for line in self._stripe.statement(period.start - LOOK_BACK, period.end, account or None):
                lines.append(line)
                progress(1)
            findings += reconcile(self._ledger, lines, period, account, from_api=True).findings
        return Reconciliation(period, findings)

    @activity.defn(name=messages.RECONCILE)
    def daily(self) -> int:
        """Returns how many exceptions it raised."""
        if self._stripe is None:
            return 0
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
