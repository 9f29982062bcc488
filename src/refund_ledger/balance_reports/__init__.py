"""Stripe's balance exports, as downloaded or as a spreadsheet saved them again."""

from .reader import read_statement

__all__ = ["read_statement"]
