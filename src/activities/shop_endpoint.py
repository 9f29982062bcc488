"""Asking an endpoint of the shop's own: one signed POST, and a JSON answer within bounds."""

import json
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal

import httpx2

from activities.signing import signed_headers
from ledger.domain.common.errors import Unavailable

MAX_ANSWER_BYTES = 8_000_000


class NoUsableAnswer(Unavailable):
    """`code` never quotes the URL or the answer, which may hold a secret."""

    def __init__(self, code: str) -> None:
        super().__init__(f"The shop's endpoint gave no usable answer: {code}")
        self.code = code


@dataclass(frozen=True)
class ShopEndpoint:
    http: httpx2.Client
    url: str = field(repr=False)
    key: bytes = field(repr=False)
    timeout: timedelta

    def ask(self, kind: str, data: Mapping[str, object]) -> object:
        """One request, never retried or redirected."""
        body = json.dumps({"type": kind, "data": data})
        try:
            return json.loads(self._post(body), parse_float=Decimal)
        except httpx2.HTTPError as error:
            raise NoUsableAnswer(type(error).__name__) from None
        except (ValueError, ArithmeticError, RecursionError):
            raise NoUsableAnswer("not_json") from None

    def _post(self, body: str) -> bytes:
        seconds = self.timeout.total_seconds()
        deadline, answer = time.monotonic() + seconds, bytearray()
        headers = signed_headers(self.key, f"msg_{uuid.uuid4().hex}", body)
        with self.http.stream("POST", self.url, content=body, headers=headers, timeout=seconds) as reply:
            if not reply.is_success:
                raise NoUsableAnswer(f"http_{reply.status_code}")
            for chunk in reply.iter_bytes():
                answer += chunk
                if len(answer) > MAX_ANSWER_BYTES:
                    raise NoUsableAnswer("too_large")
                if time.monotonic() > deadline:  # httpx2 times each read, and not the whole.
                    raise NoUsableAnswer("too_slow")
        return bytes(answer)
