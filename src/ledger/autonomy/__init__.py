"""Autonomy is earned on audited evidence, and lost by itself."""
