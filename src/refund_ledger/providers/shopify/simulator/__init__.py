"""A stateful stand-in for Shopify's Admin API. It executes against Shopify's own schema."""

from .simulator import CLIENT_ID, CLIENT_SECRET, SHOP, Simulator, load_schema
from .store import Goods

__all__ = ["CLIENT_ID", "CLIENT_SECRET", "SHOP", "Goods", "Simulator", "load_schema"]
