"""The ledger's records in people's words, for both the console and the command line."""
