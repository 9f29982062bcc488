"""Whose money a refund came out of, as the books name it."""

from ledger.domain.external_refunds.records import ExternalRefund
from ledger.domain.order_stream.refund import Leg, LegPlan
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.earlier_releases import ASSUMED_TRAITS
from ledger.domain.orders.provider import MANUAL

# Starts the name of what was paid by another method, so that it is never taken for cash.
CREDIT = "credit:"


def of_leg(state: OrderState, leg: Leg) -> str:
    """A gift card that a person credits is a gift card. A card payment refunded by hand is `manual`."""
    account = of_method(state, leg.plan)
    lists_every_refund = leg.plan.method_lists_every_refund
    if lists_every_refund is None:
        lists_every_refund = account in ASSUMED_TRAITS and ASSUMED_TRAITS[account].lists_every_refund
    return MANUAL if leg.is_manual and lists_every_refund and not leg.plan.to else account


def of_method(state: OrderState, plan: LegPlan) -> str:
    return CREDIT + plan.to if plan.to else state.method_of(plan)


def of_external(state: OrderState, seen: ExternalRefund) -> str:
    is_credit = _taken_by(state, seen.payment) not in (None, seen.method)
    return CREDIT + seen.method if is_credit else seen.method


def of_payment(state: OrderState, reference: str) -> str:
    return _taken_by(state, reference) or "unknown"


def _taken_by(state: OrderState, reference: str) -> str | None:
    """A later version of the order may no longer have the payment."""
    return next((each.provider for each in state.order.payments if each.reference == reference), None)
