"""A stateful Stripe simulator for the real SDK. docs/reference/simulator.md is its reference.

`in_process.InProcessClient` is not exported here, because it imports the SDK, which is slow to load.
"""

from refund_ledger.runtime.loopback import ConnectionDropped, Reply

from .faults import Fault
from .server import serve
from .simulator import Simulator
from .webhooks import Delivery, Webhooks

__all__ = ["ConnectionDropped", "Delivery", "Fault", "Reply", "Simulator", "Webhooks", "serve"]
