"""POST /v1/refunds: validate, then replay the key's answer or execute and store a new one."""

from contextlib import suppress
from typing import TypedDict

from refund_ledger.runtime.loopback import Reply

from .faults import SERVER_ERROR, Fault
from .params import Params
from .payments import named_charge
from .refunds import create_refund
from .store import Kind, Store
from .wire import Json, Refused, Request, error_reply

KEY_LIFETIME_SECONDS = 24 * 3600

_REASONS = (None, "duplicate", "fraudulent", "requested_by_customer")
_WITHOUT_EFFECT = ("instructions_email", "refund_application_fee", "reverse_transfer")
_FIRST_STATUS: dict[Fault | None, str] = {
    Fault.PENDING: "pending",
    Fault.REQUIRES_ACTION: "requires_action",
    Fault.FAIL: "failed",
}


class RefundRequest(TypedDict):
    """A valid request, in a form that can wait in the store until it is executed."""

    account: str | None
    idempotency_key: str | None
    charge: str | None
    payment_intent: str | None
    amount: int | None
    reason: str | None
    metadata: dict[str, str]


def post_refund(store: Store, request: Request, params: Params, fault: Fault | None) -> Reply:
    instruction = _validate(request, params)
    if request.idempotency_key is None:
        return _answer(store, instruction, fault)

    scoped_key = f"{request.account or ''}\n{request.idempotency_key}"
    if stored := store.rows[Kind.KEY].get(scoped_key):
        return _replay(stored.body, params)
    reply = _answer(store, instruction, fault)
    answer = {"status": reply.status, "body": reply.body, "headers": reply.headers}
    store.put(
        Kind.KEY, request.account, {"id": scoped_key, "at": store.clock(), "params": params.values, **answer}
    )
    return reply


def prune_keys(store: Store) -> None:
    now = store.clock()
    for scoped_key, stored in list(store.rows[Kind.KEY].items()):
        if now - stored.body["at"] >= KEY_LIFETIME_SECONDS:
            store.delete(Kind.KEY, scoped_key)


def complete_stored_errors(store: Store) -> list[Json]:
    refunds = []
    for request_id, unfinished in list(store.rows[Kind.UNFINISHED].items()):
        store.delete(Kind.UNFINISHED, request_id)
        with suppress(Refused):
            refunds.append(_execute(store, unfinished.body["instruction"]))
    return refunds


def checked_amount(amount: int | None) -> int | None:
    if amount is not None and amount < 1:
        raise Refused("The amount must be at least 1.", code="parameter_invalid_integer", param="amount")
    return amount


def checked_metadata(metadata: dict[str, str]) -> dict[str, str]:
    if len(metadata) > 50 or any(len(key) > 40 or len(value) > 500 for key, value in metadata.items()):
        raise Refused("Metadata holds 50 keys of 40 characters, with values of 500.", param="metadata")
    return {key: value for key, value in metadata.items() if value}


def _validate(request: Request, params: Params) -> RefundRequest:
    params.allow_only("charge", "payment_intent", "amount", "reason", "metadata", *_WITHOUT_EFFECT)
    charge, intent, reason = params.text("charge"), params.text("payment_intent"), params.text("reason")
    if len(request.idempotency_key or "") > 255:
        raise Refused("An idempotency key has at most 255 characters.")
    if (charge is None) == (intent is None):
        raise Refused("Give exactly one of charge and payment_intent.")
    if reason not in _REASONS:
        raise Refused(f"Invalid reason: {reason}", param="reason")
    return RefundRequest(
        account=request.account,
        idempotency_key=request.idempotency_key,
        charge=charge,
        payment_intent=intent,
        amount=checked_amount(params.integer("amount")),
        reason=reason,
        metadata=checked_metadata(params.members("metadata")),
    )


def _replay(stored: Json, params: Params) -> Reply:
    if stored["params"] != params.values:
        return error_reply(400, "This key was first used with other parameters.", kind="idempotency_error")
    return Reply(stored["status"], stored["body"], stored["headers"] | {"Idempotent-Replayed": "true"})


def _answer(store: Store, instruction: RefundRequest, fault: Fault | None) -> Reply:
    if fault is Fault.REFUSE:
        return error_reply(400, "This charge can no longer be refunded.", code="charge_not_refundable")
    if fault is Fault.STORE_500:
        store.put(Kind.UNFINISHED, None, {"id": store.next_id("req"), "instruction": instruction})
        return SERVER_ERROR
    try:
        reply = Reply(200, _execute(store, instruction, _FIRST_STATUS.get(fault, "succeeded")))
    except Refused as refusal:
        reply = refusal.reply
    return SERVER_ERROR if fault is Fault.PAY_THEN_500 else reply


def _execute(store: Store, instruction: RefundRequest, status: str = "succeeded") -> Json:
    return create_refund(
        store,
        named_charge(store, instruction["account"], instruction["charge"], instruction["payment_intent"]),
        instruction["amount"],
        instruction["metadata"],
        reason=instruction["reason"],
        status=status,
        idempotency_key=instruction["idempotency_key"],
    )
