"""Stripe: its API through the SDK, its webhooks, its balance reports, and a simulator of it."""
