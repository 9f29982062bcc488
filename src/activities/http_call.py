"""One HTTP request, never retried or redirected, with bounds on its time and on its answer."""

import json
import time
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import httpx2

from ledger.domain.common.errors import Unavailable

MAX_ANSWER_BYTES = 8_000_000


class NoUsableAnswer(Unavailable):
    """`code` never quotes the URL or the answer, which may hold a secret."""

    def __init__(self, code: str) -> None:
        super().__init__(f"The shop's endpoint gave no usable answer: {code}")
        self.code = code


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.body, parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            raise NoUsableAnswer("not_json") from None


def new_client() -> httpx2.Client:
    """A connection that the other side closed while it was idle would turn a send into an unknown outcome."""
    return httpx2.Client(limits=httpx2.Limits(max_keepalive_connections=0))


def call(http: httpx2.Client, method: str, url: str, timeout: timedelta, **options: Any) -> Reply:
    """Any status is a reply. `options` are those of httpx2's `request`."""
    seconds = timeout.total_seconds()
    deadline, body = time.monotonic() + seconds, bytearray()
    try:
        with http.stream(method, url, timeout=seconds, **options) as reply:
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    raise NoUsableAnswer("too_large")
                if time.monotonic() > deadline:  # httpx2 times each read, and not the whole.
                    raise NoUsableAnswer("too_slow")
    except httpx2.HTTPError as error:
        raise NoUsableAnswer(type(error).__name__) from None
    return Reply(reply.status_code, reply.headers, bytes(body))
