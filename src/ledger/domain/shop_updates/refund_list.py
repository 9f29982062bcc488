"""What one version of an order adds to the shop's list of refunds. Versions may arrive in any order."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain.external_refunds.records import ExternalRecords, ListedRefund
from ledger.domain.order_stream import events as e
from ledger.domain.orders.order_format import ReportedRefund


def is_empty(reported: Sequence[ReportedRefund] | None, total: int | None) -> bool:
    """An empty list beside a total means only that the shop does not know the parts."""
    return reported is not None and not reported and not total


def record_list(
    known: ExternalRecords,
    reported: Sequence[ReportedRefund] | None,
    total: int | None,
    as_of: datetime,
    updated_at: datetime | None,
    now: datetime,
) -> list[e.Event]:
    """`as_of` places the version among the others. `updated_at` is its own date, if it has one."""
    events: list[e.Event] = []
    if reported or is_empty(reported, total):
        # A shop that changes its list and not the date has told us nothing about when.
        listed_at = None if as_of == known.listed_as_of else updated_at
        changed = _changes(known, reported or (), listed_at, is_newest=as_of >= known.listed_as_of)
        if changed or as_of > known.listed_as_of:
            events.append(e.ShopRefundsListed(at=now, as_of=as_of, changed=changed))
    # A total says nothing more than a list beside it that adds up to it.
    is_in_the_list = bool(reported) and total == sum(report.amount for report in reported or ())
    if (
        total is not None
        and (total or known.totals)
        and not (is_in_the_list or known.has_total(total, as_of))
    ):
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
