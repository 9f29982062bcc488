"""Slack's working memory: who is enrolled, the clicks to carry out, and the messages to keep up to date."""

from datetime import timedelta

# Work that is taken is left alone for this long, and then taken again: its process may have died.
LEASE = timedelta(minutes=1)
