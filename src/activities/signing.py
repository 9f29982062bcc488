"""Signs what the ledger sends to the shop, by the Standard Webhooks convention."""

import base64
import hmac
import time

from ledger.domain.common.errors import BadInput

MIN_SECRET_BYTES = 24


def signature(key: bytes, message_id: str, timestamp: int, body: str) -> str:
    digest = hmac.digest(key, f"{message_id}.{timestamp}.{body}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def signed_headers(key: bytes, message_id: str, body: str) -> dict[str, str]:
    timestamp = int(time.time())
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(key, message_id, timestamp, body),
    }


def signing_key(secret: str, setting: str = "NOTIFY_SECRET") -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) < MIN_SECRET_BYTES:
        raise BadInput(
            f"REFUND_LEDGER_{setting} should be whsec_ and the base64 of at least 24 random bytes."
        )
    return key
