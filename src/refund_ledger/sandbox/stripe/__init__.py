"""The public names of the Stripe simulator."""

from refund_ledger.providers.stripe.simulator import (
    ConnectionDropped,
    Delivery,
    Fault,
    Reply,
    Simulator,
    Webhooks,
    serve,
)

__all__ = ["ConnectionDropped", "Delivery", "Fault", "Reply", "Simulator", "Webhooks", "serve"]
