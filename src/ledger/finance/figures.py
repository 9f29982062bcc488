"""A period's sums: what was owed to customers, what left each provider, and what only the shop lists."""

from collections import Counter, defaultdict

from ledger.domain.streams.administration import Administration, Figures, ListedFigures, ProviderFigures
from ledger.finance import posting
from ledger.finance.periods import Period
from ledger.store.connection import Connection

_OWED = f"""
    SELECT currency,
           coalesce(sum(CASE WHEN provider = '' THEN amount ELSE -amount END)
                    FILTER (WHERE posted_at < %(start)s), 0),
           coalesce(sum(amount) FILTER (WHERE posted_at >= %(start)s AND provider = ''), 0),
           coalesce(sum(amount) FILTER (WHERE posted_at >= %(start)s AND kind = 'paid'), 0),
           coalesce(-sum(amount) FILTER (WHERE posted_at >= %(start)s AND kind = 'reversed'), 0)
    FROM {posting.OURS} WHERE posted_at < %(end)s GROUP BY currency ORDER BY currency
"""
_LEFT_PROVIDERS = f"""
    SELECT provider, currency, kind, booked_to, sum(amount)::bigint FROM (
        SELECT provider, currency, kind, '' AS booked_to, amount FROM {posting.OURS}
        WHERE {posting.WITHIN} AND provider <> ''
        UNION ALL
        SELECT provider, currency, kind, booked_to, amount FROM {posting.EXTERNAL} WHERE {posting.WITHIN}
    ) AS movements GROUP BY provider, currency, kind, booked_to, amount > 0
"""
_LISTED = f"""
    SELECT currency, sum(proved)::bigint, sum(in_doubt)::bigint
    FROM {posting.LISTED} WHERE {posting.WITHIN} GROUP BY currency ORDER BY currency
"""


def owed(connection: Connection, admin: Administration, period: Period) -> dict[str, Figures]:
    found = {}
    for currency, *sums in connection.execute(_OWED.encode(), posting.parameters(admin, period)):
        opening, approved, paid, reversed_ = map(int, sums)
        closing = opening + approved - paid + reversed_
        found[currency] = Figures(
            opening=opening, approved=approved, paid=paid, reversed=reversed_, closing=closing
        )
    return found


def by_provider(
    connection: Connection, admin: Administration, period: Period
) -> tuple[ProviderFigures, ...] | None:
    """None for a period that was closed before these figures were kept."""
    if period.start < posting.external_since(admin):
        return None
    sums: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    rows = connection.execute(_LEFT_PROVIDERS.encode(), posting.parameters(admin, period))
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
        for currency, proved, in_doubt in connection.execute(
            _LISTED.encode(), posting.parameters(admin, period)
        )
    )
