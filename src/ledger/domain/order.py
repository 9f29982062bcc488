"""The public import path of a proposal's items."""

from ledger.domain.orders.order import Item

__all__ = ["Item"]
