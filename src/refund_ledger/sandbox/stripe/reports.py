"""The public import path of the optional columns of the simulator's balance report."""

from refund_ledger.providers.stripe.simulator.reports import OPTIONAL

__all__ = ["OPTIONAL"]
