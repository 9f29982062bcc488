"""Refunds made elsewhere: the records of them, what those prove, and what they used up."""
