"""Reading a request's body and the ids in its path, within bounds."""

import json
from decimal import Decimal

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from ledger.domain.common.values import Id, Value, parse

MAX_BYTES = 1_000_000
MAX_ORDER_BYTES = 8_000_000


class _Path(Value):
    id: Id


def path_id(text: str) -> str:
    return parse(_Path, {"id": text}).id


async def bounded_body(request: Request, limit: int = MAX_BYTES) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"The body is over {limit:,} bytes.")
    except ClientDisconnect:
        raise HTTPException(400, "The body is cut short.") from None
    return bytes(body)


def as_json(body: bytes, exact: bool = False) -> object:
    """`exact` makes no floats."""
    try:
        return json.loads(body or b"{}", parse_float=Decimal if exact else None)
    except (ValueError, ArithmeticError, RecursionError):
        raise HTTPException(400, "The body is not JSON.") from None
