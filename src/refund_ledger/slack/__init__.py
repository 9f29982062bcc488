"""Reviewing refunds in Slack. The web app runs all of it, and loads Bolt only if Slack is set up."""
