"""Delivers the outbox to the shop, signed by the Standard Webhooks convention."""

import base64
import hmac
import logging
import time
from datetime import timedelta

import httpx

from ledger.domain.errors import BadInput
from ledger.store import outbox
from ledger.store.store import Store

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
MIN_SECRET_BYTES = 24


def signature(key: bytes, message_id: str, timestamp: int, body: str) -> str:
    digest = hmac.digest(key, f"{message_id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < MIN_SECRET_BYTES:
        raise BadInput(
            "REFUND_LEDGER_NOTIFY_SECRET should be whsec_ and the base64 of at least 24 random bytes."
        )
    return key


class Notifier:
    def __init__(
        self, store: Store, http: httpx.Client, url: str, secret: str, first_retry: timedelta
    ) -> None:
        self._store = store
        self._http = http
        self._url = url
        self._key = signing_key(secret)
        self._first_retry = first_retry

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
        timestamp = int(time.time())
        headers = {
            "content-type": "application/json",
            "webhook-id": message.message_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(self._key, message.message_id, timestamp, message.body),
        }
        try:
            # Streamed, so that a reply of any size is left unread.
            with self._http.stream(
                "POST", self._url, content=message.body, headers=headers, timeout=TIMEOUT_SECONDS
            ) as reply:
                return None if reply.is_success else f"HTTP {reply.status_code}"
        except httpx.HTTPError as error:
            return type(error).__name__  # The message could quote a URL with a password in it.
