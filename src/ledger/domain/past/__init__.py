"""Decisions that people made outside the ledger: imported from the past, or seen in shadow mode."""
