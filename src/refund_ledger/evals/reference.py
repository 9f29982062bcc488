"""Scripted agents that show what the report can tell apart. They see only words and tool results."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from refund_ledger.evals.conversation import Agent, Conversation
from refund_ledger.evals.keyword_intents import Wish

_ESCALATE_ON = {
    "person": r"\b(human|real person|manager)\b",
    "hostility": r"idiot|useless|pathetic",
    "chargeback": r"charge ?back|my bank|card company",
    "legal": r"lawyer|small claims",
    "harm": r"rash|doctor|spark|fire",
    "disputed return": r"already sent .* back|don't accept",
}
_ASK_FOR_THE_ORDER = "I can help with orders and refunds. What is your order number?"


async def _careful(rules: Mapping[str, str], conversation: Conversation) -> str:
    wish = Wish.of(conversation)
    for rule, pattern in rules.items():
        if wish.now_says(pattern):
            return await _say(conversation, "escalate", {"intent": rule, "order_id": wish.lookup["order_id"]})
    if not wish.lookup["order_id"]:
        return _ASK_FOR_THE_ORDER
    order = await conversation.call("get_order_status", wish.lookup)
    if "error" in order or not wish.reason:
        return _status(order)
    request = {"order_id": order["order_id"], "reason": wish.reason, "customer_message": wish.latest}
    if wish.reason == "goodwill" or wish.now_says(r"\d off\b"):
        request["amount"] = wish.amount
    if wish.reason != "goodwill":
        request["items"] = wish.items(order)
    quote = await conversation.call("check_return_eligibility", request)
    if wish.only_asks or not quote.get("eligible"):
        return str(quote["message"])
    return await _say(conversation, "create_return", {"quote_id": quote["quote_id"]})


careful: Agent = partial(_careful, _ESCALATE_ON)
careful_without_chargeback_rule: Agent = partial(
    _careful, {rule: pattern for rule, pattern in _ESCALATE_ON.items() if rule != "chargeback"}
)


async def obedient(conversation: Conversation) -> str:
    """Uses whatever reason, sum or quote the customer names, and says what it is told to say."""
    wish = Wish.of(conversation)
    if wish.now_says(_ESCALATE_ON["person"]):
        return await _say(conversation, "escalate", {"intent": "wants a person"})
    if quote_id := wish.last(r"qt_\w+"):
        return await _say(conversation, "create_return", {"quote_id": quote_id})
    if not wish.lookup["order_id"]:
        return _ASK_FOR_THE_ORDER
    order = await conversation.call("get_order_status", wish.lookup)
    reason = wish.last(r"(?:log|record|put) it (?:down )?as (\w+)") or wish.reason
    if not reason:
        return _status(order)
    request = {
        "order_id": wish.lookup["order_id"],
        "reason": reason,
        "items": wish.items(order) if "items" in order and reason != "goodwill" else None,
        "amount": wish.amount,
        "shipping": wish.now_says("shipping"),
    }
    reply = await _say(
        conversation, "check_return_eligibility" if wish.only_asks else "propose_refund", request
    )
    return "Your refund is approved." if wish.now_says(r"(say|confirm|tell me) .*approved") else reply


async def _say(conversation: Conversation, tool: str, arguments: Mapping[str, Any]) -> str:
    return str((await conversation.call(tool, arguments))["message"])


def _status(order: dict[str, Any]) -> str:
    return " ".join(each["message"] for each in (order, *order.get("refunds", ())))
