"""Reading a request's body, within a bound."""

import json

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MAX_BYTES = 1_000_000


async def bounded_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise HTTPException(413, f"The body is over {MAX_BYTES:,} bytes.")
    except ClientDisconnect:
        raise HTTPException(400, "The body is cut short.") from None
    return bytes(body)


def as_json(body: bytes) -> object:
    try:
        return json.loads(body or b"{}")
    except (ValueError, RecursionError):
        raise HTTPException(400, "The body is not JSON.") from None
