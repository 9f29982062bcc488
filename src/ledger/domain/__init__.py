"""The rules, as pure functions from state, command, policy and time to events."""
