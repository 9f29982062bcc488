"""Drafts a case from a transcript or a stored refund, leaving out what identifies the customer."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ledger.domain.common.errors import BadInput
from ledger.domain.order_stream.refund import Refund
from ledger.domain.orders.order import Order
from ledger.domain.orders.order_format import OrderRecord
from ledger.services import Ledger
from ledger.store import personal
from refund_ledger.evals.cases import DATES, RelativeOrder
from refund_ledger.inputs.files import read_records

_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]{0,200}\w")
_LINK = re.compile(r"\b(?:[a-z][a-z0-9]{0,20}://|www\.)\S+", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"\+?\d(?:[ ()-]{0,2}\d){8,}")
_CUSTOMER_ROLES = ("customer", "user")


class Draft(NamedTuple):
    """`fields` is a case that has yet to be validated. `notes` are for whoever checks it."""

    fields: dict[str, Any]
    notes: list[str]


def from_transcript(path: Path, order: OrderRecord, at: datetime) -> Draft:
    turns = []
    for where, message in read_records(path):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise BadInput(f"{where}: role: required")
        if message["role"].lower() in _CUSTOMER_ROLES:
            text = message.get("text", message.get("content"))
            if not isinstance(text, str):
                raise BadInput(f"{where}: text: should be a string")
            turns.append(_scrub(text, order.order_id, order.postal_code))
    if not turns:
        raise BadInput(f"{path}: no message has the role customer or user")
    fields = {"name": path.stem, "category": "transcript", "order": _relative(order, at)}
    notes = ["The order's earlier refunds are left out."] if order.refunds else []
    return Draft(fields | {"turns": _naming_the_order(turns)}, notes)


def from_refund(ledger: Ledger, refund_id: str) -> Draft:
    view = ledger.refunds.get(refund_id)
    refund, state = view.refund, view.state
    with ledger.store.connection() as connection:
        postal_code = personal.reveal(connection, state.contact).get("postal_code")
        details = personal.reveal(connection, refund.request.details)
    notes = ["Refunds made elsewhere are left out."] if state.elsewhere else []
    if words := details.get("customer_message"):
        references = [each["ref"] for each in details.get("evidence", ())]
        turn = _scrub(words, state.order.order_id, postal_code, references)
    else:
        fate = "were erased" if refund.request.details and not details else "were never stored"
        notes.append(f"The customer's words {fate}, so the turn is made up from the request.")
        turn = _request_in_words(refund, state.order)
    earlier = [
        each.request.model_dump(include={"reason", "items", "shipping", "amount", "evidence"})
        for each in state.refunds.values()
        if each.holds_money and each.proposed_at < refund.proposed_at
    ]
    fields = {
        "name": refund_id,
        "category": "refund",
        "order": _relative(state.order, refund.proposed_at),
        "evidence": refund.request.evidence,
        "earlier_refunds": earlier,
        "turns": _naming_the_order([turn]),
        "expect": _as_decided(refund),
    }
    return Draft(fields, notes)


def _relative(order: Order, at: datetime) -> dict[str, Any]:
    fields = order.model_dump(include=set(RelativeOrder.model_fields))
    for event, name in DATES.items():
        if moment := getattr(order, name):
            # Rounded down, so that the last minutes of day 30 do not become day 31.
            fields[f"{event}_days_ago"] = (at - moment) * 100 // timedelta(days=1) / 100
    return fields


def _as_decided(refund: Refund) -> dict[str, Any]:
    if refund.tier == "block":
        return {"decision": "deny"}
    decision = "review" if refund.tier == "review" else "return" if refund.rma else "refund"
    return {"decision": decision, "amount": refund.amount}


def _request_in_words(refund: Refund, order: Order) -> str:
    names = {line.line_id: line.name for line in order.lines}
    items = ", ".join(
        f"{item.quantity} {names.get(item.line_id) or item.line_id}" for item in refund.request.items
    )
    reason = refund.request.reason.replace("_", " ")
    return f"Please refund {items or 'part'} of order {{order_id}}. The reason: {reason}."


def _scrub(text: str, order_id: str, postal_code: str | None, references: Iterable[str] = ()) -> str:
    text = _EMAIL.sub("{email}", _LINK.sub("[link]", text))
    for reference in filter(str.strip, references):
        text = _replace_whole(re.escape(reference), "[link]", text)
    if characters := re.findall(r"\w", postal_code or ""):
        text = _replace_whole("[ -]?".join(characters), "{postal_code}", text)
    return _LONG_NUMBER.sub("[number]", _replace_whole(re.escape(order_id), "{order_id}", text))


def _replace_whole(pattern: str, replacement: str, text: str) -> str:
    return re.sub(rf"(?<!\w){pattern}(?!\w)", replacement, text, flags=re.IGNORECASE)


def _naming_the_order(turns: list[str]) -> list[str]:
    """Each run has a new order, which the agent can learn of only from the customer."""
    if any("{order_id}" in turn for turn in turns):
        return turns
    return [f"Order {{order_id}}: {turns[0]}", *turns[1:]]
