"""What people hand to `ledger.autonomy` and read from it: backtests, promotions and the classifier."""
