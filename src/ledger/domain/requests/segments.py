"""What autonomy is earned and lost by: a reason, a product category and a currency.

People call that a category. The code says segment, because the policy's `Category` is the product's alone.
"""

from typing import NamedTuple

from ledger.domain.orders.order import Line, Order
from ledger.domain.requests.request import Request

NO_PRODUCT = "-"
MIXED = "*"


class Segment(NamedTuple):
    reason: str
    product: str
    currency: str

    def __str__(self) -> str:
        return "/".join(self)


def product_of(line: Line) -> str:
    return (line.category or NO_PRODUCT).casefold()


def segment_of(order: Order, request: Request) -> Segment:
    named = {item.line_id for item in request.items}
    whole_order = not (named or request.shipping)
    products = {product_of(line) for line in order.lines if whole_order or line.line_id in named}
    product = MIXED if len(products) > 1 else next(iter(products), NO_PRODUCT)
    return Segment(request.reason, product, order.currency)
