"""Orders as shops export or serve them, in the ledger's own format."""

from .formats import Format, to_record
from .reader import read_orders

__all__ = ["Format", "read_orders", "to_record"]
