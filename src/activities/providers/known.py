"""The providers that can be connected. No SDK is imported here, so a process with no key knows them too."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

from ledger.domain.orders.provider import Traits


class Known(NamedTuple):
    """`title` and `settings` are for messages: what people call it, and what connects it."""

    title: str
    settings: str
    traits: Traits


KNOWN: Mapping[str, Known] = {
    "stripe": Known(
        "Stripe",
        "STRIPE_API_KEY",
        Traits(
            global_ids=True,
            lists_every_refund=True,
            failure_is_final=True,
            own_payments_only=True,
            # It lists 30 days of events, and its clock is not ours.
            change_history=timedelta(days=29),
        ),
    ),
}
TRAITS: Mapping[str, Traits] = {name: known.traits for name, known in KNOWN.items()}


def about(name: str) -> Known:
    """Any other name is a method of the shop's own endpoint."""
    return KNOWN.get(name) or Known(name, "PAYOUT_URL and PAYOUT_METHODS", Traits())
