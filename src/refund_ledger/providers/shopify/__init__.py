"""Shopify's orders, as JSON and as CSV."""
