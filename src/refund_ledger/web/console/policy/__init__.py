"""The policy: reading it, and changing it."""
