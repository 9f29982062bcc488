"""The input of `refundCreate` for one leg. It is worked out once, since a repeat must not differ at all."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import AliasPath, Field

from ledger.domain.common.money import to_decimal
from ledger.domain.orders.provider import NamedItem, RefundRequest

from . import payments
from .client import Client, checked
from .objects import Node, Object, OrderMoney, Page, Sum
from .reading import every_node, visible

Restock = Literal["returned", "always", "never"]
Json = dict[str, object]
# The most that an input list may hold.
_MAX_LINES = 250


class _Line(Node):
    refundable_quantity: int
    unfulfilled_quantity: int


class _SuggestedLine(Object):
    line_item: Node
    restock_type: str
    location: Node | None


class _Suggestion(Object):
    taxes_included: bool
    lines: list[_SuggestedLine] = Field(validation_alias=AliasPath("suggestedRefund", "refundLineItems"))
    shipping_left: Sum = Field(
        validation_alias=AliasPath("suggestedRefund", "shipping", "maximumRefundableSet")
    )


class _Units(NamedTuple):
    line: str
    quantity: int
    restock_type: str
    # With no restocking, nothing says that these were sent ones, so Shopify could cancel unsent ones.
    may_be_mistaken: bool = False

    @property
    def input(self) -> Json:
        return {"lineItemId": self.line, "quantity": self.quantity, "restockType": self.restock_type}


def refund_input(
    client: Client, order: OrderMoney, draft: RefundRequest, restock: Restock, as_credit: bool
) -> Json:
    """The amount is always the ledger's. Shopify's suggestion gives only locations, and a cap on shipping."""
    units = list(_units(client, order, draft, restock))[:_MAX_LINES] if draft.settles_items else []
    asked = client.ask("refund", "Suggest", id=order.id, lines=[each.input for each in units])
    suggestion = checked(_Suggestion, visible(asked))
    amount = str(to_decimal(draft.amount, draft.currency))
    result: Json = {
        "orderId": order.id,
        "currency": draft.currency,
        "note": payments.note_for(draft, as_credit),
        "notify": False,
        "refundLineItems": [line for each in units if (line := _located(each, suggestion))],
    }
    if shipping := _shipping(draft, suggestion, order):
        result["shipping"] = {"amount": str(to_decimal(shipping, draft.currency))}
    if as_credit:
        credit = {"amount": {"amount": amount, "currencyCode": draft.currency}}
        return result | {"transactions": [], "refundMethods": [{"storeCreditRefund": credit}]}
    sale = payments.sales(order)[draft.payment]
    back = {"orderId": order.id, "parentId": sale.id, "gateway": sale.gateway, "kind": "REFUND"}
    return result | {"transactions": [back | {"amount": amount}]}


def _units(client: Client, order: OrderMoney, draft: RefundRequest, restock: Restock) -> Iterator[_Units]:
    def page(after: str | None) -> Page[_Line]:
        return checked(
            Page[_Line],
            visible(client.ask("refund", "Refundable", id=order.id, after=after)).get("lineItems"),
        )

    lines = {line.id: line for line in every_node(page)}
    for item in draft.items:
        if item.source_id in lines and not item.partial:
            yield from (each for each in _of_line(item, lines[item.source_id], restock) if each.quantity > 0)


def _of_line(item: NamedItem, line: _Line, restock: Restock) -> Iterator[_Units]:
    cancelled = min(item.unsent, line.unfulfilled_quantity, line.refundable_quantity)
    sent = min(item.quantity - item.unsent, line.refundable_quantity - line.unfulfilled_quantity)
    back = {"returned": min(item.returned, sent), "always": sent, "never": 0}[restock]
    yield _Units(line.id, cancelled, "CANCEL")
    has_unsent = line.unfulfilled_quantity > cancelled
    yield _Units(line.id, back, "RETURN", has_unsent)
    yield _Units(line.id, sent - back, "NO_RESTOCK", has_unsent)


def _located(units: _Units, suggestion: _Suggestion) -> Json | None:
    """Goods whose stock is not tracked have no location."""
    for line in suggestion.lines if units.restock_type != "NO_RESTOCK" else ():
        if (line.line_item.id, line.restock_type) == (units.line, units.restock_type) and line.location:
            return units.input | {"locationId": line.location.id}
    return None if units.may_be_mistaken else units._replace(restock_type="NO_RESTOCK").input


def _shipping(draft: RefundRequest, suggestion: _Suggestion, order: OrderMoney) -> int:
    if draft.split is None:
        return 0
    price = draft.split.shipping + draft.split.shipping_tax * suggestion.taxes_included
    return min(price, payments.minor(suggestion.shipping_left, order))
