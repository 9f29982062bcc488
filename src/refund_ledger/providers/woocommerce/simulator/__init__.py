"""A WooCommerce shop in memory, with the faults of the real one. Serve `handle` with `runtime.loopback`."""

from .api import READ_KEY, SECRET, WRITE_KEY, Simulator
from .store import Fault, GatewayRefund

__all__ = ["READ_KEY", "SECRET", "WRITE_KEY", "Fault", "GatewayRefund", "Simulator"]
