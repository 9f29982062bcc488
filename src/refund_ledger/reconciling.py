"""The two sources that a person can reconcile against, each with its default period."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from activities.reconciler import Reconciler
from ledger.domain.errors import BadInput
from ledger.finance.periods import Period
from ledger.finance.reconcile import Reconciliation, reconcile
from ledger.services import Ledger
from refund_ledger.balance_reports import read_statement
from refund_ledger.settings import Settings
from refund_ledger.wiring import stripe_provider

DEFAULT_SPAN = timedelta(days=30)


def against_api(
    ledger: Ledger,
    settings: Settings,
    period: Period | None,
    account: str | None,
    progress: Callable[[int], None],
) -> Reconciliation:
    reconciler = Reconciler(ledger, stripe_provider(settings))
    period = period or Period(ledger.store.clock() - DEFAULT_SPAN)
    return reconciler.against_api(period, [account] if account else reconciler.accounts(), progress)


def against_file(
    ledger: Ledger, path: Path, zone: str | None, period: Period | None, account: str
) -> Reconciliation:
    if zone is not None and zone not in available_timezones():
        raise BadInput(f"--time-zone: {zone[:50]!r} is unknown. Write it like UTC or Europe/Zurich.")
    statement = read_statement(path, ZoneInfo(zone) if zone else None)
    if period is None:
        if statement.span is None:
            raise BadInput(f"{path}: it has no rows, so give its period with --month, or --from and --to.")
        period = Period(statement.span[0], statement.span[1] + timedelta(seconds=1))
    return reconcile(ledger, statement.lines, period, account, from_api=False)
