"""The few places where the simulation reaches into the product."""

from typing import NamedTuple

from ledger.services import orders
from refund_ledger.providers.payout_endpoint.gateway import WebhookProvider
from refund_ledger.providers.stripe.gateway import StripeProvider


class Figures(NamedTuple):
    refunded: int
    in_doubt: int


def figures(state):
    return Figures(state.balance.refunded, state.balance.in_doubt)


def traits(gateway):
    return (StripeProvider if gateway == "stripe" else WebhookProvider).traits


def record(state, order, now, keep_terms=False):
    """The events that production writes for this version of the order."""
    details = order.contact if state else {}
    return orders._decide(state, details, order, now, keep_terms)[0]
