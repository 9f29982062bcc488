"""The two sources that a person can reconcile against, each with its default period."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from activities.providers import ProviderUnavailable, known
from activities.reconciler import Account, Reconciler
from ledger.domain.common.errors import BadInput
from ledger.finance.periods import Period
from ledger.finance.reconcile import Reconciliation, Source, reconcile
from ledger.services import Ledger
from refund_ledger.providers.stripe.balance_reports import read_statement
from refund_ledger.settings import Settings
from refund_ledger.wiring import payment_providers

DEFAULT_SPAN = timedelta(days=30)
# The one provider whose downloaded reports can be read.
REPORTS_FROM = "stripe"


def against_api(
    ledger: Ledger,
    settings: Settings,
    period: Period | None,
    provider: str | None,
    account: str | None,
    progress: Callable[[int], None],
) -> Reconciliation:
    reconciler = Reconciler(ledger, payment_providers(settings))
    names = [name for name in reconciler.providers if provider in (None, name)]
    if not names:
        raise _no_statement(provider or REPORTS_FROM)
    if account and len(names) > 1:
        raise BadInput(f"--account: say whose it is, with --provider {' or '.join(names)}.")
    accounts = [Account(names[0], account)] if account else reconciler.accounts()
    period = period or Period(ledger.store.clock() - DEFAULT_SPAN)
    return reconciler.against_api(period, [each for each in accounts if each.provider in names], progress)


def _no_statement(provider: str) -> BadInput | ProviderUnavailable:
    if provider not in known.KNOWN:
        advice = f"Try {', '.join(known.KNOWN)}. For your own endpoint, set REFUND_LEDGER_PAYOUT_STATEMENTS."
        return BadInput(f"--provider: {provider[:50]!r} gives no statement. {advice}")
    title, settings, _ = known.about(provider)
    instead = " Or pass --csv FILE." if provider == REPORTS_FROM else ""
    return ProviderUnavailable(f"Reading {title} needs REFUND_LEDGER_{settings}.{instead}")


def against_file(
    ledger: Ledger, path: Path, zone: str | None, period: Period | None, provider: str | None, account: str
) -> Reconciliation:
    source = Source(REPORTS_FROM, known.about(REPORTS_FROM).title, account, from_api=False)
    if provider not in (None, source.provider):
        raise BadInput(f"--csv: only {source.title}'s reports can be read. Leave it out to ask the API.")
    if zone is not None and zone not in available_timezones():
        raise BadInput(f"--time-zone: {zone[:50]!r} is unknown. Write it like UTC or Europe/Zurich.")
    statement = read_statement(path, ZoneInfo(zone) if zone else None)
    if period is None:
        if statement.span is None:
            raise BadInput(f"{path}: it has no rows, so give its period with --month, or --from and --to.")
        period = Period(statement.span[0], statement.span[1] + timedelta(seconds=1))
    return reconcile(ledger, statement.lines, period, source)
