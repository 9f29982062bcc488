"""What crosses the connection: requests, replies and Stripe's error envelope."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from refund_ledger.runtime.loopback import Reply

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    form: str
    authorization: str
    account: str | None
    idempotency_key: str | None

    @classmethod
    def parse(cls, method: str, url: str, headers: Mapping[str, str], body: str) -> Self:
        address = urlsplit(url)
        lowered = {name.lower(): value for name, value in headers.items()}
        return cls(
            method=method.upper(),
            path=unquote(address.path),
            form=body or address.query,
            authorization=lowered.get("authorization", ""),
            account=lowered.get("stripe-account") or None,
            idempotency_key=lowered.get("idempotency-key") or None,
        )


def error_reply(
    status: int,
    message: str,
    *,
    kind: str = "invalid_request_error",
    code: str | None = None,
    param: str | None = None,
    headers: dict[str, str] | None = None,
) -> Reply:
    error = {"type": kind, "message": message, "code": code, "param": param}
    return Reply(status, {"error": {name: value for name, value in error.items() if value}}, headers or {})


class Refused(ValueError):
    """An error answer. It is a ValueError so that the control methods can let it through as one."""

    def __init__(
        self, message: str, *, status: int = 400, code: str | None = None, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.reply = error_reply(status, message, code=code, param=param)


def no_such(kind: str, object_id: str, param: str = "id") -> Refused:
    return Refused(f"No such {kind}: '{object_id}'", status=404, code="resource_missing", param=param)
