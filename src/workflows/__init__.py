"""Deterministic orchestration. The ledger holds the state; a workflow asks it what comes next."""
