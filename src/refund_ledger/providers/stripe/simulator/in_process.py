"""A transport that lets the real SDK call the simulator with no socket."""

import json
from collections.abc import Mapping
from typing import Any

import stripe
from requests.structures import CaseInsensitiveDict

from refund_ledger.runtime.loopback import ConnectionDropped

from .simulator import Simulator


class InProcessClient(stripe.HTTPClient):
    """Pass it to `StripeClient` as `http_client`. It serves the SDK's synchronous calls."""

    name = "refund-ledger-simulator"

    def __init__(self, simulator: Simulator) -> None:
        super().__init__()
        self._simulator = simulator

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
            reply = self._simulator.handle(method, url, headers or {}, post_data or "")
        except ConnectionDropped as drop:
            raise stripe.APIConnectionError(  # type: ignore[no-untyped-call]
                str(drop), should_retry=True
            ) from drop
        # The SDK looks headers up in lower case, and counts on the mapping its own transport returns.
        return json.dumps(reply.body), reply.status, CaseInsensitiveDict(reply.headers)

    def close(self) -> None:
        """There is no connection to close."""
