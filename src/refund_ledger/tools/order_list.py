"""A page of a customer's orders, with enough for them to recognise one."""

from collections.abc import Iterator
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from ledger.domain.orders.order import Order, OrderStatus
from refund_ledger.tools.results import Result

ORDERS_PER_PAGE = 10
MAX_ITEMS_NAMED = 5


class ListedItem(BaseModel):
    name: str | None
    quantity: int


class ListedOrder(BaseModel):
    order_id: str
    status: OrderStatus
    placed_at: datetime
    currency: str
    total: int = Field(description="In minor units.")
    items: list[ListedItem]
    more_items: int = Field(description="Lines that are not named here. get_order_status has them all.")

    @classmethod
    def of(cls, order: Order) -> Self:
        items = [
            ListedItem(name=line.name or line.sku, quantity=line.quantity - line.removed)
            for line in order.lines
            if line.quantity > line.removed
        ]
        return cls(
            **order.model_dump(include={"order_id", "status", "placed_at", "currency"}),
            total=order.total,
            items=items[:MAX_ITEMS_NAMED],
            more_items=len(items[MAX_ITEMS_NAMED:]),
        )


class OrderList(Result):
    orders: list[ListedOrder]
    next: str | None = Field(description="Pass it as `after` for older orders. Null on the last page.")

    def sums(self) -> Iterator[tuple[int, str]]:
        return ((order.total, order.currency) for order in self.orders)
