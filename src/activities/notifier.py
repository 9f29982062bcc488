"""Delivers the outbox to the shop, signed by the Standard Webhooks convention."""

import json
import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import httpx2

from activities.http_call import NoUsableAnswer, streaming
from activities.signing import MIN_SECRET_BYTES, signature, signed_headers, signing_key
from ledger.store import outbox
from ledger.store.store import Store

__all__ = ["MIN_SECRET_BYTES", "Notifier", "signature", "signing_key"]

log = logging.getLogger(__name__)

TIMEOUT = timedelta(seconds=15)

# From a message's type and stored data, the fields to add. They are sent, and never stored.
Describe = Callable[[str, dict[str, Any]], dict[str, Any]]


class Notifier:
    def __init__(
        self,
        store: Store,
        http: httpx2.Client,
        url: str,
        secret: str,
        first_retry: timedelta,
        describe: Describe = lambda kind, data: {},
    ) -> None:
        self._store = store
        self._http = http
        self._url = url
        self._key = signing_key(secret)
        self._first_retry = first_retry
        self._describe = describe

    def deliver_next(self) -> bool:
        """Whether a message was delivered. One that fails stays in the outbox, postponed."""
        with self._store.connection() as connection:
            message = outbox.take(connection, self._first_retry)
        if message is None:
            return False
        if failure := self._post(message):
            log.warning("The shop did not accept notification %s: %s", message.message_id, failure)
            return False
        with self._store.connection() as connection:
            outbox.delivered(connection, message)
        return True

    def _post(self, message: outbox.Message) -> str | None:
        """Each attempt is described and signed afresh, so a retry never sends what has since been erased."""
        notice = json.loads(message.body)
        body = json.dumps(notice | {"data": notice["data"] | self._describe(notice["type"], notice["data"])})
        headers = signed_headers(self._key, message.message_id, body)
        try:
            # Streamed, so that a reply of any size is left unread.
            with streaming(self._http, "POST", self._url, TIMEOUT, content=body, headers=headers) as reply:
                return None if reply.is_success else f"HTTP {reply.status_code}"
        except NoUsableAnswer as error:
            return error.code
