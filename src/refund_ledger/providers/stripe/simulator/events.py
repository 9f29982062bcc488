"""Snapshot events: what /v1/events lists and webhooks carry."""

from .store import Kind, Store
from .wire import Json

API_VERSION = "2026-12-16.endive"


def announce(
    store: Store, account: str | None, event_type: str, subject: Json, idempotency_key: str | None = None
) -> None:
    event = {
        "id": store.next_id("evt"),
        "object": "event",
        "api_version": API_VERSION,
        "created": store.now(),
        "data": {"object": subject},
        "livemode": False,
        "pending_webhooks": 0,
        "request": {"id": None, "idempotency_key": idempotency_key},
        "type": event_type,
    }
    if account is not None:
        event["account"] = account
    store.put(Kind.EVENT, account, event)
