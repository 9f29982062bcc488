"""The simulator's HTTP side: tokens, versions, throttling and faults."""

import gzip
import json
import re
import secrets
import threading
from collections import deque
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from graphql import DocumentNode, GraphQLSchema, build_client_schema, execute_sync, parse, validate

from refund_ledger.runtime.loopback import ConnectionDropped, Reply

from .roots import Roots
from .store import Store

SHOP = "simulated.myshopify.com"
CLIENT_ID = "simulated"
CLIENT_SECRET = "shpss_simulated"
VERSIONS = ("2026-01", "2026-04", "2026-07", "2026-10")
TOKEN_LIFETIME = timedelta(hours=24)
ALL_SCOPES = frozenset(
    {
        *("write_orders", "read_all_orders", "read_customers", "read_products", "read_locations"),
        *("write_merchant_managed_fulfillment_orders", "write_third_party_fulfillment_orders"),
        "read_shopify_payments_disputes",
    }
)
_THROTTLED = {
    "errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}],
    "extensions": {
        "cost": {"requestedQueryCost": 10, "throttleStatus": {"currentlyAvailable": 9, "restoreRate": 100}}
    },
}
_INTERNAL = {"errors": [{"message": "Internal error.", "extensions": {"code": "INTERNAL_SERVER_ERROR"}}]}


class _Context(NamedTuple):
    scopes: frozenset[str]
    longest_page: int
    base: str = ""
    is_bulk: bool = False


@cache
def load_schema(path: Path) -> GraphQLSchema:
    """From a gzipped introspection result, as `make shopify-schema` fetches it."""
    result = json.loads(gzip.decompress(path.read_bytes()))
    return build_client_schema(result.get("data", result), assume_valid=True)


@cache
def _checked(schema: GraphQLSchema, query: str) -> tuple[DocumentNode, list[Any]]:
    document = parse(query)
    return document, [error.formatted for error in validate(schema, document)]


class Simulator:
    """`faults` are by operation, and each spoils one request.

    Before it runs: `throttled`, `unreachable`. After it has run: `lost`, `http_500`, `internal_error`,
    `not_json`, and `partial`, which leaves out an order's refunds. `outcomes` are for new refunds: a
    transaction's status, `refused`, or `stalled`, which leaves the key in use until `finish_stalled`.
    """

    def __init__(
        self, schema: GraphQLSchema, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> None:
        self.store = Store(clock)
        self.scopes = ALL_SCOPES
        self.longest_page = 250
        self.faults: dict[str, deque[str]] = {}
        self.outcomes: deque[str] = deque()
        self.operations: list[str] = []
        self.tokens: dict[str, datetime] = {}
        self.lock = threading.RLock()
        self._schema = schema
        self._roots = Roots(
            self.store, self._run_bulk, lambda: self.outcomes.popleft() if self.outcomes else "SUCCESS"
        )

    def fail(self, operation: str, *faults: str) -> None:
        self.faults.setdefault(operation, deque()).extend(faults)

    def finish_stalled(self) -> None:
        with self.lock:
            self._roots.refunder.finish_stalled()

    def handle(self, method: str, path: str, headers: Mapping[str, str], body: str) -> Reply:
        with self.lock:
            if path == "/admin/oauth/access_token":
                return self._grant(dict(parse_qsl(body)))
            if export := re.fullmatch(r"/exports/([0-9]+)", path):
                return Reply(200, self._roots.exports[int(export[1])])
            version = re.fullmatch(r"/admin/api/(.+)/graphql\.json", path)
            if version is None or version[1] not in VERSIONS:
                return Reply(404, {"errors": "Not Found"})
            lowered = {name.lower(): value for name, value in headers.items()}
            expiry = self.tokens.get(lowered.get("x-shopify-access-token", ""))
            if expiry is None or expiry <= self.store.clock():
                return Reply(401, {"errors": "[API] Invalid API key or access token"})
            status, answer = self._answer(json.loads(body), f"http://{lowered.get('host')}")
            return Reply(status, answer, {"X-Shopify-API-Version": version[1]})

    def _grant(self, form: Mapping[str, str]) -> Reply:
        if form != {
            "grant_type": "client_credentials",
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
        }:
            return Reply(400, {"error": "invalid_client"})
        token = f"shpat_{secrets.token_hex(16)}"
        self.tokens[token] = self.store.clock() + TOKEN_LIFETIME
        return Reply(200, {"access_token": token, "expires_in": TOKEN_LIFETIME.total_seconds() - 1})

    def _answer(self, request: Mapping[str, Any], base: str) -> tuple[int, Any]:
        name = request.get("operationName", "")
        fault = self.faults[name].popleft() if self.faults.get(name) else None
        if fault == "throttled":
            return 200, _THROTTLED
        if fault == "unreachable":
            raise ConnectionDropped
        self.operations.append(name)
        context = _Context(self.scopes, self.longest_page, base)
        result = self._execute(request["query"], context, name, request.get("variables"))
        if fault == "lost":
            raise ConnectionDropped
        if fault == "partial":
            result["data"]["order"].pop("refunds")
        spoilt = {"http_500": (500, {}), "internal_error": (200, _INTERNAL), "not_json": (200, b"<html>")}
        return spoilt.get(fault or "", (200, result))

    def _run_bulk(self, query: str) -> dict[str, Any]:
        return dict(self._execute(query, _Context(self.scopes, self.longest_page, is_bulk=True))["data"])

    def _execute(self, query: str, context: _Context, name: str | None = None, variables: Any = None) -> Any:
        document, errors = _checked(self._schema, query)
        if errors:
            return {"errors": errors}
        return execute_sync(self._schema, document, self._roots.fields, context, variables, name).formatted
