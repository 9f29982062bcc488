"""The other streams: one for each customer, and one for the ledger's policy, keys and autonomy."""
