"""Stopping unsent goods before their money goes. The refund then takes them off the fulfilment order."""

from collections import Counter
from collections.abc import Sequence

from pydantic import AliasPath, AwareDatetime, Field

from ledger.domain.orders.provider import CannotStopShipping, RefundRequest
from refund_ledger.shops import mapping

from .client import Client, ShopifyError, checked
from .objects import Node, Object, Page
from .reading import visible

_ENDED = ("CLOSED", "CANCELLED")


class _Unsent(Node):
    remaining_quantity: int
    line_item: Node


class _Hold(Object):
    handle: str | None
    held_by_requesting_app: bool


class _Action(Object):
    action: str


class _FulfilmentOrder(Node):
    status: str
    supported_actions: list[_Action]
    fulfillment_holds: list[_Hold]
    line_items: Page[_Unsent]

    @property
    def units(self) -> Counter[str]:
        units: Counter[str] = Counter()
        for line in self.line_items.nodes:
            units[line.line_item.id] += line.remaining_quantity
        return units

    def is_held_for(self, refund_id: str) -> bool:
        return any(
            hold.held_by_requesting_app and hold.handle == refund_id for hold in self.fulfillment_holds
        )

    def is_all_of(self, units: Counter[str]) -> bool:
        return self.units == units and not self.line_items.page_info.has_next_page


class _Order(Object):
    cancelled_at: AwareDatetime | None
    parts: list[_FulfilmentOrder] = Field(validation_alias=AliasPath("fulfillmentOrders", "nodes"))


class _Problem(Object):
    code: str | None
    message: str


class _Held(Object):
    fulfillment_hold: dict[str, str] | None
    user_errors: list[_Problem]


def stop_shipping(client: Client, order_gid: str, draft: RefundRequest) -> CannotStopShipping | None:
    # A line with no id of Shopify's is in no fulfilment order, so a person decides.
    goods = (item for item in draft.items if item.unsent and item.line_id not in mapping.NOT_GOODS)
    wanted = Counter({item.source_id or item.line_id: item.unsent for item in goods})
    try:
        order = checked(_Order, visible(client.ask("hold", "Unsent", id=order_gid)))
        if order.cancelled_at:
            # Cancelling closes its fulfilment orders, but not those that a warehouse has accepted.
            wanted &= sum((part.units for part in order.parts if part.status not in _ENDED), Counter[str]())
        return _hold(client, order.parts, wanted, draft.refund_id)
    except ShopifyError as error:
        if error.code != "ACCESS_DENIED":
            raise
        return _cannot("the app lacks a scope. Run `refund-ledger connect shopify --check`")


def _hold(
    client: Client, parts: Sequence[_FulfilmentOrder], wanted: Counter[str], refund_id: str
) -> CannotStopShipping | None:
    for part in parts:
        if part.is_held_for(refund_id):
            wanted -= part.units
    plan = []
    for part in parts:
        units = part.units & wanted
        # One that is on hold already cannot be split, and holding all of it would stop the other goods too.
        fits = part.status != "ON_HOLD" or part.is_all_of(units)
        can_hold = any(each.action == "HOLD" for each in part.supported_actions)
        if units and fits and can_hold and not part.is_held_for(refund_id):
            plan.append((part, units))
            wanted -= units
    if wanted:
        return _cannot("they have gone, are with a warehouse, or cannot be held by themselves")
    for part, units in plan:
        hold: dict[str, object] = {
            "reason": "OTHER",
            "reasonNotes": f"Refund {refund_id}",
            "handle": refund_id,
        }
        if not part.is_all_of(units):
            hold["fulfillmentOrderLineItems"] = _lines(part, units)
        held = checked(_Held, client.ask("hold", "Hold", id=part.id, hold=hold).get("fulfillmentOrderHold"))
        if any(problem.code == "DUPLICATE_FULFILLMENT_HOLD_HANDLE" for problem in held.user_errors):
            raise ShopifyError("hold_in_progress", "Another attempt is holding the goods.")
        if held.user_errors or not held.fulfillment_hold:
            return _cannot(next((problem.message[:200] for problem in held.user_errors), "it made no hold"))
    return None


def _lines(part: _FulfilmentOrder, units: Counter[str]) -> list[dict[str, object]]:
    left, lines = units.copy(), []
    for line in part.line_items.nodes:
        if quantity := min(line.remaining_quantity, left[line.line_item.id]):
            lines.append({"id": line.id, "quantity": quantity})
            left[line.line_item.id] -= quantity
    return lines


def _cannot(why: str) -> CannotStopShipping:
    return CannotStopShipping(detail=f"Shopify could not stop the unsent goods: {why.rstrip('.')}.")
