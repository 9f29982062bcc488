"""What a refund takes from the daily caps of its categories."""

from collections import Counter
from collections.abc import Mapping

from ledger.domain.decisions.autonomy_levels import daily_cap
from ledger.domain.decisions.pricing import Price
from ledger.domain.order_stream.refund import CategoryCharge
from ledger.domain.orders.order import Order, line_part
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.request import Request
from ledger.domain.requests.segments import MIXED, Segment, product_of, segment_of
from ledger.domain.streams.autonomy import Autonomy


def charges(
    order: Order,
    request: Request,
    price: Price,
    spent: Mapping[Segment, int],
    policy: Policy,
    autonomy: Autonomy,
) -> tuple[CategoryCharge, ...]:
    """A refund of several products also counts against each, so adding an item gets round no cap."""
    own = segment_of(order, request)
    amounts: Counter[Segment] = Counter()
    if own.product == MIXED:
        products = {line_part(line.line_id): product_of(line) for line in order.lines}
        for share in price.shares:
            if share.part in products:
                amounts[own._replace(product=products[share.part])] += share.amount
    amounts[own] = price.amount
    return tuple(
        CategoryCharge(
            product=segment.product,
            amount=amount,
            spent=spent.get(segment, 0),
            cap=daily_cap(policy, autonomy, segment),
        )
        for segment, amount in sorted(amounts.items())
        if amount
    )
