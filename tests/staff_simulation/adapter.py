"""Where releases differ, so that the simulation also runs on one that knew no doubts."""

from typing import NamedTuple

from ledger.services import orders
from refund_ledger.providers.payout_endpoint.gateway import WebhookProvider
from refund_ledger.providers.stripe.gateway import StripeProvider


class Figures(NamedTuple):
    refunded: int
    in_doubt: int


def figures(state):
    return Figures(state.balance.refunded, getattr(state.balance, "in_doubt", 0))


def traits(gateway):
    return getattr(StripeProvider if gateway == "stripe" else WebhookProvider, "traits", None)


def record(state, order, now):
    """The events that production writes for this version of the order."""
    details = order.contact if state else {}
    return orders._decide(state, details, order, now)[0]
