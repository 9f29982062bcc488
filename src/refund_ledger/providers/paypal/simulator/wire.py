"""The simulator's records and errors as PayPal's JSON."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from refund_ledger.runtime.loopback import Reply

from .records import Capture, Dispute, Refund

Json = dict[str, Any]

# Stated here again, so that a mistake in the gateway's list is not repeated by its judge.
WHOLE_CURRENCIES = ("HUF", "JPY", "TWD")
LINK_BASE = "https://paypal.invalid"
# PayPal's specs allow exactly one name and message for each status.
_ERRORS = {
    400: ("INVALID_REQUEST", "Request is not well-formed, syntactically incorrect, or violates schema."),
    401: (
        "AUTHENTICATION_FAILURE",
        "Authentication failed due to missing authorization header, or invalid authentication credentials.",
    ),
    403: ("NOT_AUTHORIZED", "Authorization failed due to insufficient permissions."),
    404: ("RESOURCE_NOT_FOUND", "The specified resource does not exist."),
    409: ("RESOURCE_CONFLICT", "The server has detected a conflict while processing this request."),
    422: (
        "UNPROCESSABLE_ENTITY",
        "The requested action could not be performed, semantically incorrect, or failed business validation.",
    ),
    500: ("INTERNAL_SERVER_ERROR", "An internal server error occurred."),
}


def error(status: int, issue: str | None = None) -> Reply:
    name, message = _ERRORS[status]
    details = {"details": [{"issue": issue}]} if issue else {}
    return Reply(status, {"name": name, "message": message, "debug_id": "simulated", **details})


def time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def money(amount: Decimal, currency: str) -> Json:
    return {"currency_code": currency, "value": f"{amount:.{0 if currency in WHOLE_CURRENCIES else 2}f}"}


def link(rel: str, path: str) -> Json:
    return {"rel": rel, "href": LINK_BASE + path, "method": "GET"}


def capture(record: Capture) -> Json:
    refunded = "REFUNDED" if record.refunded == record.amount else "PARTIALLY_REFUNDED"
    return {
        "id": record.id,
        "status": refunded if record.refunded else record.status,
        "amount": money(record.amount, record.currency),
        "create_time": time(record.created_at),
    }


def minimal_refund(record: Refund) -> Json:
    links = [
        link("self", f"/v2/payments/refunds/{record.id}"),
        link("up", f"/v2/payments/captures/{record.capture.id}"),
    ]
    return {"id": record.id, "status": record.status, "links": links}


def refund(record: Refund) -> Json:
    currency = record.capture.currency
    return {
        **minimal_refund(record),
        "amount": money(record.amount, currency),
        "seller_payable_breakdown": {"total_refunded_amount": money(record.total_refunded, currency)},
        "create_time": time(record.created_at),
        "update_time": time(record.history[-1][0]),
        **({"custom_id": record.custom_id} if record.custom_id else {}),
        **({"status_details": {"reason": "ECHECK"}} if record.status == "PENDING" else {}),
    }


def order(order_id: str, captures: list[Capture]) -> Json:
    payments = {"captures": [capture(each) for each in captures]}
    if refunds := [refund(each) for parent in captures for each in parent.refunds]:
        payments["refunds"] = refunds
    return {"id": order_id, "status": "COMPLETED", "purchase_units": [{"payments": payments}]}


def dispute_summary(record: Dispute) -> Json:
    return {
        "dispute_id": record.id,
        "status": "RESOLVED" if record.outcome else "WAITING_FOR_SELLER_RESPONSE",
        "dispute_amount": money(record.amount, record.capture.currency),
        "dispute_life_cycle_stage": record.stage,
        "create_time": time(record.created_at),
        "update_time": time(record.updated_at),
    }


def dispute(record: Dispute) -> Json:
    body = dispute_summary(record)
    body["disputed_transactions"] = [{"seller_transaction_id": record.capture.id}]
    if record.outcome:
        body["dispute_outcome"] = {"outcome_code": record.outcome}
        if record.refunded:
            body["dispute_outcome"]["amount_refunded"] = money(record.refunded, record.capture.currency)
    return body
