"""Making a month's bridges from a reconciliation, and finding them again."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ledger.domain.common.values import Value
from ledger.domain.projections.cash_accounts import CREDIT
from ledger.domain.streams.administration import ProviderFigures
from ledger.finance import figures, periods, posting
from ledger.finance.bridge import Books, Bridge, Listing, bridges
from ledger.finance.periods import Period
from ledger.finance.reconcile import Reconciliation
from ledger.store.queries import bookings, reconciliations, transfers
from ledger.store.store import Store


class Reconciled(Value):
    """One provider's month, as it stood `at` that time. It has a bridge for each currency."""

    provider: str
    at: datetime
    from_api: bool
    bridges: tuple[Bridge, ...]

    def as_json(self) -> dict[str, object]:
        each = [bridge.model_dump() | {"unexplained": bridge.unexplained} for bridge in self.bridges]
        return self.model_dump() | {"bridges": each}


class Standing(NamedTuple):
    """`in_books` is the month's figure for each currency as it is now."""

    provider: str
    in_books: dict[str, int]
    reconciled: Reconciled | None

    @property
    def is_outdated(self) -> bool:
        if self.reconciled is None:
            return False
        then = Counter({each.currency: each.in_books for each in self.reconciled.bridges})
        return then != Counter(self.in_books)


def make(store: Store, month: str, result: Reconciliation) -> list[Reconciled]:
    """Nothing for a month that was closed before each provider's figures were kept."""
    made = []
    with store.snapshot() as transaction:
        connection, admin = transaction.connection, transaction.context.admin
        period = periods.month(month, admin)
        rows = figures.by_provider(connection, admin, period)
        if rows is None:
            return []
        for provider in result.providers:
            readings = [each for each in result.readings if each.source.provider == provider]
            lines = [line for each in readings for line in each.lines]
            names = [provider, CREDIT + provider]
            movements = bookings.movements(connection, posting.period_of(admin, period), names)
            ids = {key for line in lines for key in (line.reference, line.transaction) if key}
            known = transfers.named(connection, provider, [*ids, *(each.reference for each in movements)])
            orders = list({each.order_id for each in known})
            ever = bookings.movements(connection, posting.period_of(admin, Period()), names, orders)
            findings = [finding for each in readings for finding in each.findings]
            found = bridges(
                Books(_totals(rows, provider), movements, ever, known),
                Listing(lines, findings, {each.source.account for each in readings}),
                result.period,
            )
            from_api = all(each.source.from_api for each in readings)
            made.append(
                Reconciled(provider=provider, at=store.clock(), from_api=from_api, bridges=tuple(found))
            )
    return made


def keep(store: Store, month: str, made: Sequence[Reconciled]) -> None:
    with store.connection() as connection:
        for each in made:
            reconciliations.keep_bridges(connection, month, each.provider, each.model_dump_json())


def standings(store: Store, month: str, rows: Sequence[ProviderFigures]) -> list[Standing]:
    """Every provider that the month's figures name or that was reconciled for it."""
    with store.connection() as connection:
        kept = map(Reconciled.model_validate_json, reconciliations.bridges(connection, month))
    reconciled = {each.provider: each for each in kept}
    names = {*reconciled, *(row.provider.removeprefix(CREDIT) for row in rows)}
    return [Standing(name, _totals(rows, name), reconciled.get(name)) for name in sorted(names)]


def _totals(rows: Sequence[ProviderFigures], provider: str) -> dict[str, int]:
    """The books keep a method's credit apart from its refunds, and its statement has both."""
    totals: Counter[str] = Counter()
    for row in rows:
        if row.provider.removeprefix(CREDIT) == provider:
            totals[row.currency] += row.total
    return dict(totals)
