"""Signed webhook delivery, with the disorder that Stripe warns of available on demand."""

import hmac
import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from enum import StrEnum, auto
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from .wire import Json

logger = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 10_000
PAUSES_BEFORE_ATTEMPTS = (0.0, 0.05, 0.25, 1.0)
_TIMEOUT_SECONDS = 5


class Delivery(StrEnum):
    NORMAL = auto()
    EARLY = auto()
    TWICE = auto()
    LATE = auto()
    NEVER = auto()


class Webhooks:
    """Assign one to `Simulator.on_event` to have events posted to `url`."""

    def __init__(self, url: str, secret: str) -> None:
        address = urlsplit(url)
        if address.scheme != "http" or not address.hostname:
            raise ValueError(f"Webhooks need an http:// address, not '{url}'.")
        self.choose_delivery: Callable[[Json], Delivery] = lambda event: Delivery.NORMAL
        self._host, self._port = address.hostname, address.port or 80
        self._target = address._replace(scheme="", netloc="").geturl() or "/"
        self._secret = secret.encode()
        self._waiting: deque[Json] = deque()
        self._held: deque[Json] = deque(maxlen=MAX_WAITING_EVENTS)
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._sender = threading.Thread(target=self._send_waiting, name="stripe-webhooks", daemon=True)
        self._sender.start()

    def __call__(self, event: Json) -> None:
        if self._closed.is_set():
            return
        delivery = self.choose_delivery(event)
        if delivery is Delivery.LATE:
            with self._changed:
                self._held.append(event)
        elif delivery is Delivery.NEVER or (delivery is Delivery.EARLY and self._post(event)):
            self._queue([])
        else:
            self._queue([event, event] if delivery is Delivery.TWICE else [event])

    def flush(self) -> None:
        """Release the held events, and wait until every event is delivered or given up."""
        self._queue([])
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self._closed.is_set())

    def close(self) -> None:
        """Stop, dropping whatever is not delivered yet."""
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
        self._sender.join()

    def _queue(self, events: Iterable[Json]) -> None:
        with self._changed:
            # Newest first, so that each held event arrives after the one that followed it.
            for event in (*events, *reversed(self._held)):
                if len(self._waiting) < MAX_WAITING_EVENTS:
                    self._waiting.append(event)
                else:
                    logger.warning("Dropped webhook %s: the queue is full.", event["id"])
            self._held.clear()
            self._changed.notify_all()

    def _send_waiting(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if self._closed.is_set():
                    return
                # It stays in the queue while in flight, so that flush waits for it.
                event = self._waiting[0]
            self._deliver(event)
            with self._changed:
                self._waiting.popleft()
                self._changed.notify_all()

    def _deliver(self, event: Json) -> None:
        for pause in PAUSES_BEFORE_ATTEMPTS:
            if self._closed.wait(pause) or self._post(event):
                return
        logger.warning("Gave up on webhook %s.", event["id"])

    def _post(self, event: Json) -> bool:
        payload = json.dumps(event).encode()
        # Receivers compare this with their own clock, so the simulator's clock would not do.
        timestamp = int(time.time())
        signature = hmac.new(self._secret, b"%d.%b" % (timestamp, payload), "sha256").hexdigest()
        headers = {"Content-Type": "application/json", "Stripe-Signature": f"t={timestamp},v1={signature}"}
        try:
            with closing(HTTPConnection(self._host, self._port, timeout=_TIMEOUT_SECONDS)) as connection:
                connection.request("POST", self._target, payload, headers)
                with connection.getresponse() as response:
                    response.read()
                    return 200 <= response.status < 300
        except (OSError, HTTPException):
            return False
