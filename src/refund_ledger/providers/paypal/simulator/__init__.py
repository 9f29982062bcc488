"""A stateful stand-in for PayPal. Serve it with `loopback.serve(simulator.handle)`."""

from .faults import READ_FAULTS, Fault
from .simulator import CLIENT_ID, CLIENT_SECRET, Simulator

__all__ = ["CLIENT_ID", "CLIENT_SECRET", "READ_FAULTS", "Fault", "Simulator"]
