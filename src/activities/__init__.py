"""Side effects: ledger steps, payment providers and notifications."""
