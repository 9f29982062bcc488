"""The shop's policy, and the phrase lists that screen a customer's words."""
