"""Carries the SDK's requests. Its own HTTP clients time each read, and not the whole call."""

import ssl
from collections.abc import Mapping
from datetime import timedelta
from functools import cache
from typing import Any

import stripe

from activities.http_call import NoUsableAnswer, call, new_client


class Transport(stripe.HTTPClient):
    name = "httpx2"

    def __init__(self, timeout: timedelta) -> None:
        super().__init__()
        self._timeout = timeout
        self._http = new_client(keep_alive=True, verify=_stripes_authorities())

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        *,
        _usage: list[str] | None = None,
    ) -> tuple[str, int, Mapping[str, str]]:
        try:
            reply = call(self._http, method, url, self._timeout, headers=headers, content=post_data)
        except NoUsableAnswer as error:
            raise stripe.APIConnectionError(error.code) from None  # type: ignore[no-untyped-call]
        return reply.body.decode(errors="replace"), reply.status, reply.headers

    def close(self) -> None:
        self._http.close()


@cache
def _stripes_authorities() -> ssl.SSLContext:
    """The certificates that the SDK's own clients trust."""
    return ssl.create_default_context(cafile=stripe.ca_bundle_path)
