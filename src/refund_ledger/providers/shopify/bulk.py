"""Every order of a shop, by a bulk operation, which is not throttled."""

import json
import tempfile
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import IO, Any

from activities.http_call import NoUsableAnswer, streaming

from .client import Client, ShopifyError, checked, document
from .objects import Node, Object

_FIRST_WAIT_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 10.0
_LONGEST_DOWNLOAD = timedelta(hours=1)
_CONNECTIONS = {"LineItem": "lineItems", "ShippingLine": "shippingLines"}


class _Problem(Object):
    message: str


class _Started(Object):
    bulk_operation: Node | None
    user_errors: list[_Problem]


class _Progress(Object):
    status: str
    error_code: str | None
    url: str | None


def every_order(client: Client) -> Iterator[dict[str, Any]]:
    """Each in the shape that a query for one order gives."""
    if (url := _export(client)) is None:
        return
    # Recording the orders takes longer than a connection may stay open.
    with tempfile.TemporaryFile() as file:
        _download(client, url, file)
        file.seek(0)
        try:
            yield from _nested(map(json.loads, file))
        except (ValueError, LookupError, TypeError):
            raise ShopifyError("malformed_export", "Run it again.") from None


def _export(client: Client) -> str | None:
    """A shop with no orders gets no file."""
    data = client.ask("bulk", "Start", query=document("history"))
    started, wait = checked(_Started, data.get("bulkOperationRunQuery")), _FIRST_WAIT_SECONDS
    if started.bulk_operation is None:
        raise ShopifyError("export_refused", " ".join(each.message[:300] for each in started.user_errors))
    while True:
        data = client.ask("bulk", "Progress", id=started.bulk_operation.id)
        progress = checked(_Progress, data.get("bulkOperation"))
        if progress.status == "COMPLETED":
            return progress.url
        if progress.status not in ("CREATED", "RUNNING"):
            raise ShopifyError(progress.error_code or progress.status, "The export did not finish.")
        time.sleep(wait := min(wait * 2, _LONGEST_WAIT_SECONDS))


def _download(client: Client, url: str, file: IO[bytes]) -> None:
    """The address is signed, so no token goes with it and no error quotes it."""
    if not url.startswith(("https://", f"{client.base}/")):
        raise ShopifyError("malformed_export")
    silence = client.timeout.total_seconds()
    try:
        with streaming(client.http, "GET", url, _LONGEST_DOWNLOAD, timeout=silence) as reply:
            file.writelines(reply.raise_for_status().iter_bytes())
    except NoUsableAnswer as error:
        raise ShopifyError(error.code, "The export could not be downloaded.") from None


def _nested(rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """An order's lines are rows of their own, straight after it."""
    order: dict[str, Any] = {}
    for row in rows:
        if row["__typename"] == "Order":
            yield from filter(None, [order])
            order = row | {name: _empty_page() for name in _CONNECTIONS.values()}
            for parcel in order["fulfillments"]:
                parcel["fulfillmentLineItems"] = _empty_page()
        elif row["__parentId"] == order["id"]:
            order[_CONNECTIONS[row["__typename"]]]["nodes"].append(row)
        else:
            raise ValueError("A row does not follow its order.")
    yield from filter(None, [order])


def _empty_page() -> dict[str, Any]:
    return {"nodes": [], "pageInfo": {"hasNextPage": False}}
