"""Answers the calls that change nothing."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from math import ceil

from refund_ledger.runtime.loopback import Reply

from . import wire
from .records import Account

_SEARCH_STATUSES = {"COMPLETED": "S", "PENDING": "P"}


def one(account: Account, path: str) -> Reply:
    collection, _, name = path.rpartition("/")
    if collection == "/v2/payments/captures" and (capture := account.captures.get(name)):
        related = {"order_id": capture.order_id} if capture.order_id else {}
        return Reply(200, wire.capture(capture) | {"supplementary_data": {"related_ids": related}})
    if collection == "/v2/payments/refunds" and name in account.refunds:
        return Reply(200, wire.refund(account.refunds[name]))
    if collection == "/v1/customer/disputes" and name in account.disputes:
        return Reply(200, wire.dispute(account.disputes[name]))
    captures = [each for each in account.captures.values() if each.order_id == name]
    if collection == "/v2/checkout/orders" and captures:
        return Reply(200, wire.order(name, captures))
    return wire.error(404, "INVALID_RESOURCE_ID")


def disputes(account: Account, query: Mapping[str, str], now: datetime) -> Reply:
    found = list(account.disputes.values())
    if "disputed_transaction_id" in query:
        found = [each for each in found if each.capture.id == query["disputed_transaction_id"]]
    if "update_time_after" in query:
        after = datetime.fromisoformat(query["update_time_after"])
        if now - after > timedelta(days=180):
            return wire.error(400)
        found = [each for each in found if each.updated_at >= after]
    first = int(query.get("next_page_token", 0))
    last = first + int(query.get("page_size", 10))
    links = [wire.link("self", "/v1/customer/disputes")]
    if last < len(found):
        links.append(wire.link("next", f"/v1/customer/disputes?next_page_token={last}"))
    return _page({"items": [wire.dispute_summary(each) for each in found[first:last]], "links": links})


def search(account: Account, query: Mapping[str, str], refreshed: datetime, limit: int) -> Reply:
    """It shows the account as it was when it was `refreshed`."""
    start, end = (datetime.fromisoformat(query[name]) for name in ("start_date", "end_date"))
    if not timedelta(0) <= end - start <= timedelta(days=31):
        return wire.error(400)
    rows = [
        {"transaction_info": row}
        for row in _rows(account, refreshed)
        if start <= datetime.fromisoformat(row["transaction_initiation_date"]) <= end
        and query.get("transaction_type") in (None, row["transaction_event_code"])
    ]
    if len(rows) > limit:
        return wire.error(400, "RESULTSET_TOO_LARGE")
    page, size = int(query.get("page", 1)), int(query.get("page_size", 100))
    body = {
        "transaction_details": rows[(page - 1) * size : page * size],
        "last_refreshed_datetime": wire.time(refreshed),
        "page": page,
        "total_items": len(rows),
        "total_pages": ceil(len(rows) / size),
    }
    return _page(body)


def _page(body: wire.Json) -> Reply:
    """PayPal's specs allow no empty list."""
    return Reply(200, {name: value for name, value in body.items() if value != []})


def _rows(account: Account, refreshed: datetime) -> Iterator[wire.Json]:
    for capture in account.captures.values():
        if capture.created_at <= refreshed:
            yield {
                "transaction_id": capture.id,
                "transaction_event_code": "T0006",
                "transaction_initiation_date": wire.time(capture.created_at),
                "transaction_updated_date": wire.time(capture.updated_at),
                "transaction_amount": wire.money(capture.amount, capture.currency),
                "transaction_status": _SEARCH_STATUSES.get(capture.status, "D"),
            }
    for refund in account.refunds.values():
        if shown := [change for change in refund.history if change[0] <= refreshed]:
            updated_at, status = shown[-1]
            yield {
                "transaction_id": refund.id,
                "paypal_reference_id": refund.capture.id,
                "paypal_reference_id_type": "TXN",
                "transaction_event_code": "T1107",
                "transaction_initiation_date": wire.time(refund.created_at),
                "transaction_updated_date": wire.time(updated_at),
                "transaction_amount": wire.money(-refund.amount, refund.capture.currency),
                "transaction_status": _SEARCH_STATUSES.get(status, "D"),
            }
