"""Evidence from before the ledger paid anything: imported decisions, and those of shadow mode."""
