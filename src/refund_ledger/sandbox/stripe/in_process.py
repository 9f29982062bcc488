"""The public import path of the simulator's client that needs no socket."""

from refund_ledger.providers.stripe.simulator.in_process import InProcessClient

__all__ = ["InProcessClient"]
