"""One HTTP request, never retried or redirected, with bounds on its time and on its answer."""

import json
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import httpx2

from activities.deadline import deadline, keeping_deadlines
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


def new_client(keep_alive: bool = False, verify: ssl.SSLContext | bool = True) -> httpx2.Client:
    """A connection that the other side closed while it was idle would turn a send into an unknown outcome.

    So `keep_alive` is only for a service that keeps idle connections much longer than our five seconds.
    """
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None if keep_alive else 0)
    return keeping_deadlines(httpx2.Client(limits=limits, verify=verify))


def call(http: httpx2.Client, method: str, url: str, timeout: timedelta, **options: Any) -> Reply:
    """Any status is a reply. `options` are those of httpx2's `request`."""
    body = bytearray()
    with streaming(http, method, url, timeout, **options) as reply:
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                raise NoUsableAnswer("too_large")
    return Reply(reply.status_code, reply.headers, bytes(body))


@contextmanager
def streaming(
    http: httpx2.Client, method: str, url: str, allowed: timedelta, **options: Any
) -> Iterator[httpx2.Response]:
    """The time runs from connecting to the end of the block. `http` must come from `new_client`."""
    options.setdefault("timeout", allowed.total_seconds())
    try:
        with deadline(allowed), http.stream(method, url, **options) as reply:
            yield reply
    except httpx2.HTTPError as error:
        raise NoUsableAnswer(type(error).__name__) from None
