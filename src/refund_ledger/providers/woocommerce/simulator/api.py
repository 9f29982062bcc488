"""The part of the REST API that the connector calls."""

import base64
import json
import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlsplit

from refund_ledger.runtime.loopback import ConnectionDropped, Reply

from .store import Crashed, Fault, Json, NotRefunded, Store

READ_KEY = "ck_read"
WRITE_KEY = "ck_write"
SECRET = "cs_simulated"
_ROOT = "/wp-json/wc/v3/"
_DEFAULT_PAGE = 10


class Simulator(Store):
    """A host may lower `largest_page`. Only a plugin makes the search look at an order's number."""

    largest_page = 100
    searches_numbers = True

    def handle(self, method: str, target: str, headers: Mapping[str, str], body: str) -> Reply:
        key = _key({name.lower(): value for name, value in headers.items()}.get("authorization", ""))
        if key is None or (method != "GET" and key != WRITE_KEY):
            return _error(401, "woocommerce_rest_authentication_error")
        url = urlsplit(target)
        try:
            request = json.loads(body or "{}")
        except ValueError:
            return _error(400, "rest_invalid_json")
        with self.lock:
            reply = self._route(method, url.path.removeprefix(_ROOT), dict(parse_qsl(url.query)), request)
            # It is written out under the lock, because later requests change the same objects.
            text = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        return Reply(reply.status, text, reply.headers)

    def _route(self, method: str, path: str, query: dict[str, str], request: Json) -> Reply:
        match method, path.split("/"):
            case "GET", ["payment_gateways"]:
                supports = {name: ["refunds"] if can else [] for name, can in self.gateways.items()}
                return Reply(200, [{"id": name, "method_supports": each} for name, each in supports.items()])
            case "GET", ["orders"]:
                return self._page([self.shown(key) for key in self.orders if self._fits(key, query)], query)
            case "POST", ["orders", "batch"]:
                return Reply(200, [])
            case _, ["orders", key, *rest] if key.isdecimal():
                if int(key) not in self.orders:
                    return _error(404, "woocommerce_rest_shop_order_invalid_id")
                return self._of_order(method, int(key), rest, query, request)
        return _error(404, "rest_no_route")

    def _of_order(
        self, method: str, key: int, rest: list[str], query: dict[str, str], request: Json
    ) -> Reply:
        match method, rest:
            case "GET", []:
                return Reply(200, self.shown(key))
            case "GET", ["refunds"]:
                return self._page(self.refunds[key], query)
            case "POST", ["refunds"]:
                return self._create_refund(key, request)
            case "GET", ["notes"]:
                return Reply(200, self.notes[key][::-1])
            case "POST", ["notes"]:
                return Reply(201, self.add_note(key, request["note"]))
        return _error(404, "rest_no_route")

    def _create_refund(self, order_id: int, request: Json) -> Reply:
        amount = request.get("amount")
        if not isinstance(amount, str) or not re.fullmatch(r"[0-9]+(\.[0-9]+)?", amount):
            return _error(400, "rest_invalid_param")
        fault = self.faults.popleft() if self.faults else None
        if fault == Fault.DROP_REQUEST:
            raise ConnectionDropped
        try:
            row = self.refund(order_id, request, fault)
        except NotRefunded as error:
            return _error(500, "woocommerce_rest_cannot_create_order_refund", str(error))
        except Crashed:
            return _error(500, "internal_server_error")
        if fault == Fault.LOSE_REPLY:
            raise ConnectionDropped
        return Reply(
            201, b"<b>Warning</b>" + json.dumps(row).encode() if fault == Fault.GARBLE_REPLY else row
        )

    def _fits(self, order_id: int, query: dict[str, str]) -> bool:
        order = self.orders[order_id]
        searched = f"{order_id} {order['number'] if self.searches_numbers else ''}"
        is_recent: bool = order["date_modified_gmt"] > query.get("modified_after", "")
        return is_recent and order["status"] != "trash" and query.get("search", "") in searched

    def _page(self, rows: list[Json], query: dict[str, str]) -> Reply:
        size, page = int(query.get("per_page", _DEFAULT_PAGE)), int(query.get("page", 1))
        if not 1 <= size <= 100:
            return _error(400, "rest_invalid_param")
        size = min(size, self.largest_page)
        ranked = sorted(rows, key=lambda row: row["id"], reverse=query.get("order") != "asc")
        shown = ranked[(page - 1) * size : page * size]
        if "_fields" in query:
            shown = [{name: row[name] for name in query["_fields"].split(",")} for row in shown]
        return Reply(
            200, shown, {"X-WP-Total": str(len(rows)), "X-WP-TotalPages": str(-(-len(rows) // size))}
        )


def _key(header: str) -> str | None:
    known = {base64.b64encode(f"{key}:{SECRET}".encode()).decode(): key for key in (READ_KEY, WRITE_KEY)}
    return known.get(header.removeprefix("Basic "))


def _error(status: int, code: str, message: str = "") -> Reply:
    return Reply(status, {"code": code, "message": message, "data": {"status": status}})
