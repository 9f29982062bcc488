"""One package for each outside service. Nothing in `ledger` or `activities` imports them."""
