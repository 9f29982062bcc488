"""A request's profile, from what its decision recorded."""

from ledger.domain.order_stream.events import Facts
from ledger.domain.orders.order import Order
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Profile
from ledger.domain.requests.segments import segment_of


def profile_of(order: Order, request: Request, amount: int, facts: Facts) -> Profile:
    return Profile(
        *segment_of(order, request),
        amount=amount,
        cumulative=facts.refunded_before + amount,
        order_total=order.total,
        units=sum(item.quantity for item in request.items),
        evidence=len(request.evidence),
        days_since_purchase=facts.days_since_purchase,
        days_in_window=facts.days_in_window,
        recent_auto_refunds=facts.recent_auto_refunds,
        strikes=facts.strikes,
    )
