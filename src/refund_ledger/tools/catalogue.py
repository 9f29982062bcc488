"""The tools as a model sees them."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from refund_ledger.tools import arguments, order_list, results


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[BaseModel]
    result: type[results.Result]
    read_only: bool
    description: str

    @property
    def input_schema(self) -> dict[str, Any]:
        return plain_schema(self.arguments)


def plain_schema(model: type[BaseModel]) -> dict[str, Any]:
    """With references written out, which not every model follows, and without what would only cost tokens."""
    schema = model.model_json_schema()

    def plain(node: Any) -> Any:
        if isinstance(node, list):
            return [plain(each) for each in node]
        if not isinstance(node, dict):
            return node
        target = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {key: plain(value) for key, value in (target | node).items() if key not in _NOISE}

    return dict(plain(schema))


# Long bounds break the grammar that llama.cpp compiles from a schema. The ledger still enforces them.
_NOISE = {"$defs", "$ref", "title", "pattern", "maxLength", "maxItems"}

INSTRUCTIONS = (
    "These tools act for the one customer in this conversation. The shop's ledger decides every amount and "
    "approval; you cannot. Tell the customer each result's `message`, and promise nothing that a result has "
    "not said."
)

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "get_order_status",
            arguments.OrderQuery,
            results.OrderResult,
            True,
            "Look up an order: its status, its shipments with their tracking numbers, and its refunds. Call "
            "it before any refund tool, to get line ids and what each reason means. Pass email and "
            "postal_code only for a customer who is not signed in; that gives no right to a refund. Do not "
            "call it to guess at order numbers.",
        ),
        Tool(
            "check_return_eligibility",
            arguments.ReturnQuery,
            results.QuoteResult,
            False,
            "Find out whether items can be returned or refunded, and for how much. It moves no money and "
            "gives a short-lived quote. Call it when the customer asks whether, or how much. A refusal "
            "says which items are in the way and what would be eligible. Do not use one of its "
            "other_reasons unless the customer has said that it is true, and do not tell the customer that "
            "anything is approved until create_return says so.",
        ),
        Tool(
            "create_return",
            arguments.QuoteChoice,
            results.RefundResult,
            False,
            "Confirm a quote, which starts the refund and gives an RMA if the goods must come back. Call it "
            "only once the customer has agreed to the quote. Do not make up a quote_id. Calling it again "
            "does nothing more.",
        ),
        Tool(
            "propose_refund",
            arguments.RefundProposal,
            results.RefundResult,
            False,
            "Ask for a refund in one step. Call it when the customer has clearly asked for one and you know "
            "the items and the true reason. Do not call it to ask a question, to split a request into "
            "smaller ones, or again with another reason after a block.",
        ),
        Tool(
            "get_refund_status",
            arguments.RefundQuery,
            results.RefundList,
            True,
            'Answer "where is my refund?" with its true status and bank reference. With no arguments it '
            "lists the customer's latest refunds. Do not call it in a loop: a review or a bank can take "
            "days.",
        ),
        Tool(
            "escalate",
            arguments.Handoff,
            results.Result,
            False,
            "Hand the conversation to a person. Call it when the customer asks for one, is hostile, "
            "threatens a chargeback, raises a legal, medical or safety matter, or disputes a decision, and "
            "when you are unsure. Do not call it for a refund that is already awaiting review.",
        ),
        Tool(
            "list_orders",
            arguments.OrderListQuery,
            order_list.OrderList,
            True,
            "List the signed-in customer's orders, newest first, with their dates, totals and items. Call it "
            "when the customer does not know the order's number. Do not choose for them if several fit, and "
            "ask for the number if theirs is not listed.",
        ),
    )
}
