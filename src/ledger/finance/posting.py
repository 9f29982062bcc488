"""When each booking is posted: when it happened, unless that month had been closed."""

from datetime import datetime

from ledger.domain.streams.administration import Administration
from ledger.finance.periods import BEGINNING, Period
from ledger.store.queries.bookings import PostingPeriod


def external_since(admin: Administration) -> datetime:
    """Earlier releases closed their months on the ledger's own refunds alone, and so they stay."""
    closings = admin.closings.values()
    return max((each.ends_at for each in closings if each.providers is None), default=BEGINNING)


def period_of(admin: Administration, period: Period) -> PostingPeriod:
    closings = admin.closings.values()
    return PostingPeriod(
        start=period.start,
        end=period.end,
        ends=[each.ends_at for each in closings],
        closes=[each.at for each in closings],
        external_since=external_since(admin),
    )
