"""Asking an endpoint of the shop's own: one signed POST, and a JSON answer within bounds."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

import httpx2

from activities.http_call import NoUsableAnswer, call
from activities.signing import signed_headers


@dataclass(frozen=True)
class ShopEndpoint:
    http: httpx2.Client
    url: str = field(repr=False)
    key: bytes = field(repr=False)
    timeout: timedelta

    def ask(self, kind: str, data: Mapping[str, object]) -> object:
        body = json.dumps({"type": kind, "data": data})
        headers = signed_headers(self.key, f"msg_{uuid.uuid4().hex}", body)
        reply = call(self.http, "POST", self.url, self.timeout, content=body, headers=headers)
        if not 200 <= reply.status < 300:
            raise NoUsableAnswer(f"http_{reply.status}")
        return reply.json()
