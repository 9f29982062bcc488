"""What one version of an order adds to the shop's list of refunds. Versions may arrive in any order."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain import events as e
from ledger.domain.external_records import ExternalRecords, ListedRefund
from ledger.domain.order import ReportedRefund


def says_none(reported: Sequence[ReportedRefund] | None, total: int | None) -> bool:
    """A version with neither a list nor a total says nothing about refunds."""
    return (reported is not None or total is not None) and not reported and not total


def record_list(
    known: ExternalRecords,
    reported: Sequence[ReportedRefund] | None,
    total: int | None,
    as_of: datetime,
    updated_at: datetime | None,
    now: datetime,
) -> list[e.Event]:
    """`as_of` places the version among the others. `updated_at` is its own date, if it has one."""
    if says_none(reported, total):
        reported, total = (), 0
    elif not reported:
        reported = None  # An empty list beside a total means that the shop knows only the total.
    events: list[e.Event] = []
    if reported is not None:
        changed = _changes(known, reported, updated_at, is_newest=as_of >= known.listed_as_of)
        if changed or as_of > known.listed_as_of:
            events.append(e.ShopRefundsListed(at=now, as_of=as_of, changed=changed))
    if total is not None:
        said = [each.amount for each in known.totals if each.as_of == as_of]
        if said[-1:] != [total] and (total or known.totals):
            events.append(e.ShopTotalListed(at=now, as_of=as_of, total=total))
    return events


def _changes(
    known: ExternalRecords, reported: Sequence[ReportedRefund], updated_at: datetime | None, is_newest: bool
) -> tuple[ListedRefund, ...]:
    """The newest version says how each refund stands. One that only older versions have was deleted."""
    now_listed = {}
    if is_newest:
        now_listed = {key: old.model_copy(update={"status": "deleted"}) for key, old in known.listed.items()}
    for report in reported:
        old = known.listed.get(report.reference)
        if is_newest or old is None:
            refund = ListedRefund(**dict(report) | ({} if is_newest else {"status": "deleted"}))
        else:
            refund = old
        listed_at = min(filter(None, (updated_at, old.listed_at if old else None)), default=None)
        now_listed[report.reference] = refund.model_copy(update={"listed_at": listed_at})
    return tuple(refund for key, refund in now_listed.items() if refund != known.listed.get(key))
