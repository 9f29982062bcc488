"""Paying an approved refund once: sending, reading the provider, deadlines and people's corrections."""
