"""Reads Transaction Search for any span of time, in the windows and pages that it allows."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

from activities.providers.known import KNOWN

from . import replies
from .api import Api, PayPalError

PATH = "/v1/reporting/transactions"
REFUND = "T1107"
LAG = KNOWN["paypal"].traits.statement_lag
PAGE_SIZE = 500
MAX_PAGES = 1_000
_HISTORY = timedelta(days=3 * 365 - 1)
# PayPal allows 31 days, and times are widened to whole seconds.
_WINDOW = timedelta(days=31, seconds=-2)
_SHORTEST_WINDOW = timedelta(minutes=1)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def transactions(
    api: Api, start: datetime, end: datetime, filters: Mapping[str, str]
) -> Iterator[replies.Transaction]:
    """A transaction may come twice: windows share their edges, and its id is not unique there."""
    now = api.clock()
    if start < now - _HISTORY:
        raise PayPalError("too_old", "PayPal lists three years of transactions. Choose a later period.")
    end = min(end, now)
    # Going backwards keeps the newest window long, so it never starts after all that PayPal has.
    while start < end:
        yield from _window(api, max(start, end - _WINDOW), end, filters)
        end -= _WINDOW


def _window(
    api: Api, start: datetime, end: datetime, filters: Mapping[str, str]
) -> list[replies.Transaction]:
    try:
        return _pages(api, start, end, filters)
    except PayPalError as error:
        if error.code != "resultset_too_large" or end - start < _SHORTEST_WINDOW:
            raise
    middle = start + (end - start) / 2
    return _window(api, middle, end, filters) + _window(api, start, middle, filters)


def _pages(api: Api, start: datetime, end: datetime, filters: Mapping[str, str]) -> list[replies.Transaction]:
    query: dict[str, str | int] = {
        "start_date": stamp(start.replace(microsecond=0)),
        "end_date": stamp(end.replace(microsecond=0) + timedelta(seconds=1)),
        # A refund that is pending or was denied may not have touched the balance.
        "balance_affecting_records_only": "N",
        "page_size": PAGE_SIZE,
        **filters,
    }
    rows: list[replies.Transaction] = []
    totals = set()
    for number in range(1, MAX_PAGES + 1):
        page = api.get(replies.SearchPage, PATH, query | {"page": number})
        refreshed = page.last_refreshed_datetime
        if refreshed and refreshed < min(end, api.clock() - LAG):
            raise PayPalError(
                "search_behind", "PayPal's Transaction Search is unusually far behind. Try later."
            )
        rows += [detail.transaction_info for detail in page.transaction_details]
        totals.add(page.total_items)
        if number >= page.total_pages or not page.transaction_details:
            break
    # If the list grew between two pages, a row may have slipped from one to the other.
    if totals != {len(rows)}:
        raise PayPalError("incomplete_search")
    return rows
