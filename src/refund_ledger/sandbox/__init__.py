"""The embedded stack: real PostgreSQL, a real Temporal server and a Stripe simulator, on loopback."""
