"""Which leg or outside refund a provider's receipt is about.

Stripe's references are unique everywhere. Other methods may each count from 1, and so may the shop.
"""

from datetime import datetime

from ledger.domain.events import OutsideRefund
from ledger.domain.provider import STRIPE, Reading, Receipt
from ledger.domain.refund import Leg
from ledger.domain.state import OrderState
from ledger.domain.totals import remainders_since


def method_read(state: OrderState, reading: Reading) -> str:
    return reading.via or state.payment(reading.payment).provider


def would_show(reading: Reading, leg: Leg) -> bool:
    """Stripe's silence says nothing about store credit that was sent against a Stripe payment."""
    return (leg.plan.payment, leg.plan.to) == (reading.payment, reading.via)


def has_reference(state: OrderState, outside: OutsideRefund, method: str, receipt: Receipt) -> bool:
    if receipt.reference == outside.seen_as:
        providers = {payment.reference: payment.provider for payment in state.order.payments}
        return (outside.via or providers.get(str(outside.payment), method)) in (method, STRIPE)
    if receipt.reference != outside.reported_as:
        return False
    return method == STRIPE or receipt.by_hand or (not outside.seen_as and outside.amount == receipt.amount)


def came_back(state: OrderState, method: str, receipt: Receipt, started_at: datetime) -> bool:
    """Whether a reading that shows an outside refund as paid is older than the news of its failure."""
    if method == STRIPE:
        return receipt.reference in state.withdrawn
    return any(
        started_at <= withdrawn.at and has_reference(state, outside, method, receipt)
        for outside, withdrawn in state.came_back
    )


def told_by_the_shop(state: OrderState, reading: Reading, receipt: Receipt) -> OutsideRefund | None:
    """The shop's word of this refund, under a reference of its own."""
    if reading.via:
        return None  # A shop lists money. Store credit of the same amount is another refund.
    unseen = (o for o in state.outside.values() if not o.seen_as and o.payment in (None, reading.payment))
    return next((o for o in unseen if o.reported_as and o.amount == receipt.amount), None)


def is_in_a_total(state: OrderState, reading: Reading, receipt: Receipt) -> bool:
    remainders = [] if reading.via else [o.amount for o in remainders_since(state, receipt.created_at)]
    if receipt.created_at is None or not remainders:
        return receipt.amount in remainders
    # Part of it may have been taken for a refund of ours.
    guessed = sum(echo.amount for echo in state.echoes.values() if echo.in_total)
    return receipt.amount <= sum(remainders) + guessed
