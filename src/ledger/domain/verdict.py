"""The public import path of what an agent gets back."""

from ledger.domain.order_stream.verdict import LegVerdict, Quote, Verdict

__all__ = ["LegVerdict", "Quote", "Verdict"]
