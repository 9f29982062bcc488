"""Bearer tokens on HTTP. A session, a host token and a review each open their own doors only."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ledger.domain.common.errors import Refused
from ledger.domain.streams.administration import Administration, Permission
from ledger.services import Ledger
from ledger.tokens import Session, read_host, read_session

T = TypeVar("T")
Bearer = HTTPAuthorizationCredentials | None

session_bearer = HTTPBearer(
    scheme_name="session", description="From `refund-ledger session mint`.", auto_error=False
)
_host_bearer = HTTPBearer(
    scheme_name="host", description="From `refund-ledger hosts token`.", auto_error=False
)


def require_session(request: Request, bearer: Annotated[Bearer, Depends(session_bearer)]) -> Session:
    return _read(read_session, request, bearer)


def host_that_may(permission: Permission) -> Callable[[Request, Bearer], str]:
    def require(request: Request, bearer: Annotated[Bearer, Depends(_host_bearer)]) -> str:
        return _read(partial(read_host, to=permission), request, bearer)

    return require


require_host = host_that_may("act")


def _read(reader: Callable[[str, Administration, datetime], T], request: Request, bearer: Bearer) -> T:
    ledger: Ledger = request.app.state.ledger
    try:
        return reader(bearer.credentials if bearer else "", ledger.admin.state(), ledger.store.clock())
    except Refused as refusal:
        if refusal.code == "forbidden":
            raise HTTPException(403, refusal.message) from None
        raise HTTPException(401, refusal.message, {"WWW-Authenticate": "Bearer"}) from None
