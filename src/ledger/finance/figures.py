"""A period's sums: what was owed to customers, what left each provider, and what only the shop lists."""

from collections import Counter, defaultdict

from ledger.domain.streams.administration import Administration, Figures, ListedFigures, ProviderFigures
from ledger.finance import posting
from ledger.finance.periods import Period
from ledger.store.connection import Connection
from ledger.store.queries import bookings


def owed(connection: Connection, admin: Administration, period: Period) -> dict[str, Figures]:
    found = {}
    for currency, *sums in bookings.owed(connection, posting.period_of(admin, period)):
        opening, approved, paid, reversed_ = map(int, sums)
        closing = opening + approved - paid + reversed_
        found[currency] = Figures(
            opening=opening, approved=approved, paid=paid, reversed=reversed_, closing=closing
        )
    return found


def fees(connection: Connection, admin: Administration, period: Period) -> dict[str, int]:
    """By currency, the net credit to the fees account."""
    return bookings.fees_kept(connection, posting.period_of(admin, period))


def by_provider(
    connection: Connection, admin: Administration, period: Period
) -> tuple[ProviderFigures, ...] | None:
    """None for a period that was closed before these figures were kept."""
    if period.start < posting.external_since(admin):
        return None
    sums: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    rows = bookings.paid_by_providers(connection, posting.period_of(admin, period))
    for provider, currency, kind, booked_to, amount in rows:
        if kind == "traced":
            kind = "paid" if amount > 0 else "reversed"
            sums[booked_to, currency][kind] -= amount
        sums[provider, currency][kind] += amount
    return tuple(
        ProviderFigures(
            provider=provider,
            currency=currency,
            ours=kinds["paid"],
            made_elsewhere=kinds["made_elsewhere"],
            came_back=-kinds["reversed"] - kinds["came_back"],
            disputes=kinds["dispute"],
            total=kinds.total(),
        )
        for (provider, currency), kinds in sorted(sums.items())
        if any(kinds.values())
    )


def listed(connection: Connection, admin: Administration, period: Period) -> tuple[ListedFigures, ...]:
    """As they stand now: an answer to a doubt changes them, until a close writes them down."""
    if period.start < posting.external_since(admin):
        return ()
    return tuple(
        ListedFigures(currency=currency, proved=proved, in_doubt=in_doubt)
        for currency, proved, in_doubt in bookings.listed_by_the_shop(
            connection, posting.period_of(admin, period)
        )
    )
