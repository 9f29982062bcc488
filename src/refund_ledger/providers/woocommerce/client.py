"""WooCommerce's REST API, version 3. No request is retried or redirected."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import httpx2

from activities.http_call import NoUsableAnswer, call
from activities.providers import ProviderUnavailable
from ledger.domain.common.errors import BadInput

Json = dict[str, Any]

PAGE_SIZE = 100
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_CHECK_THE_URL = "Set REFUND_LEDGER_WOOCOMMERCE_URL to the site's exact address, and turn permalinks on."
_ADVICE = {
    **dict.fromkeys((301, 302, 307, 308, 404), _CHECK_THE_URL),
    401: "Check REFUND_LEDGER_WOOCOMMERCE_KEY and _SECRET, and that the host passes on Authorization.",
    403: "The key's user must be a shop manager, and the site's firewall must let the ledger in.",
}


class CallFailed(ProviderUnavailable):
    """It never quotes the URL or WooCommerce's message, which may hold a secret."""

    def __init__(self, code: str, status: int | None = None) -> None:
        advice = _ADVICE.get(status or 0, "")
        super().__init__(f"WooCommerce gave no usable answer ({code}). {advice}".strip())
        self.code = code
        self.status = status


def api_root(site: str) -> str:
    try:
        url = httpx2.URL(site.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    is_private = url.scheme == "https" or (url.scheme == "http" and url.host in _LOOPBACK)
    if not (is_private and url.host) or url.userinfo or url.query or url.fragment:
        raise BadInput(
            "REFUND_LEDGER_WOOCOMMERCE_URL should be the site's address with no key in it, such as "
            "https://shop.example.com. Plain http would expose the key."
        )
    return str(url).rstrip("/").removesuffix("/wp-json/wc/v3") + "/wp-json/wc/v3"


def authorization(key: str, secret: str) -> str:
    return "Basic " + base64.b64encode(f"{key.strip()}:{secret.strip()}".encode()).decode()


@dataclass(frozen=True)
class Client:
    """Every method raises `CallFailed` for anything but the answer that was asked for."""

    http: httpx2.Client
    root: str
    authorization: str = field(repr=False)
    timeout: timedelta

    def one(self, path: str) -> Json:
        return _resource(self._request("GET", path, 200)[0])

    def rows(self, path: str, **query: str | int) -> list[Json]:
        """One page, or a list that WooCommerce does not page."""
        return _resources(self._request("GET", path, 200, params=query)[0])

    def pages(self, path: str, max_pages: int, **query: str | int) -> Iterator[Json]:
        """A host may cap the page's size, so a short page is not taken for the last."""
        total = 0
        for page in range(1, max_pages + 1):
            wanted = query | {"orderby": "id", "order": "asc", "per_page": PAGE_SIZE, "page": page}
            body, headers = self._request("GET", path, 200, params=wanted)
            rows, now_total = _resources(body), _count(headers, "X-WP-Total") or 0
            # A row that has left the list moves a later one back to a page that was already read.
            if now_total < total:
                raise CallFailed("list_changed")
            total, last_page = now_total, _count(headers, "X-WP-TotalPages")
            yield from rows
            if not rows or (last_page is not None and page >= last_page):
                return
        raise CallFailed("too_many_pages")

    def create(self, path: str, body: Json) -> Json:
        return _resource(self._request("POST", path, 201, json=body)[0])

    def try_writing(self) -> None:
        """An empty batch needs a key that can write, and changes nothing."""
        self._request("POST", "orders/batch", 200, json={})

    def _request(
        self, method: str, path: str, expected: int, **options: Any
    ) -> tuple[object, Mapping[str, str]]:
        headers = {"Authorization": self.authorization, "Cache-Control": "no-cache"}
        try:
            reply = call(self.http, method, f"{self.root}/{path}", self.timeout, headers=headers, **options)
        except NoUsableAnswer as error:
            raise CallFailed(error.code) from None
        try:
            body = reply.json()
        except NoUsableAnswer:
            body = None
        if reply.status != expected:
            code = str(body.get("code")) if isinstance(body, dict) else ""
            is_its_own = re.fullmatch(r"(woocommerce_)?rest_[a-z_]{1,60}", code)
            raise CallFailed(code if is_its_own else f"http_{reply.status}", reply.status)
        if body is None:
            raise CallFailed("not_json")
        return body, reply.headers


def _resource(body: object) -> Json:
    """An error object has no id, whatever status it came with."""
    if not isinstance(body, dict) or type(body.get("id")) not in (int, str):
        raise CallFailed("malformed")
    return body


def _resources(body: object) -> list[Json]:
    if not isinstance(body, list):
        raise CallFailed("malformed")
    return [_resource(row) for row in body]


def _count(headers: Mapping[str, str], name: str) -> int | None:
    text = headers.get(name, "")
    return int(text) if re.fullmatch("[0-9]{1,12}", text) else None
