"""The rules and the record. Knows nothing of Temporal, Stripe or HTTP."""
