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
    "shopify": Known(
        "Shopify",
        "SHOPIFY_SHOP, SHOPIFY_CLIENT_ID and SHOPIFY_CLIENT_SECRET",
        Traits(lists_every_refund=True, own_payments_only=True, prepares=True),
    ),
    "paypal": Known(
        "PayPal",
        "PAYPAL_CLIENT_ID and PAYPAL_CLIENT_SECRET",
        Traits(
            global_ids=True,
            lists_every_refund=True,
            own_payments_only=True,
            key_lifetime=timedelta(days=45),
            # It lists 180 days of disputes, and its clock is not ours.
            change_history=timedelta(days=179),
            # Transaction Search may be three hours behind. The fourth is a margin.
            statement_lag=timedelta(hours=4),
        ),
    ),
    "woocommerce": Known(
        "WooCommerce",
        "WOOCOMMERCE_URL, WOOCOMMERCE_KEY and WOOCOMMERCE_SECRET",
        # It deletes the record of a refund whose gateway timed out, even if the money went.
        Traits(own_payments_only=True, has_keys=False, prepares=True),
    ),
}
# Those that hold whether or not it is connected. Any other name may be a method of the shop's own.
TRAITS: Mapping[str, Traits] = {"stripe": KNOWN["stripe"].traits}


def about(name: str) -> Known:
    """Any other name is a method of the shop's own endpoint."""
    return KNOWN.get(name) or Known(name, "PAYOUT_URL and PAYOUT_METHODS", Traits())
