"""Runs the worker with the REFUND_LEDGER_* settings. The same as `refund-ledger worker`."""

import sys

from refund_ledger.cli import main

if __name__ == "__main__":
    main(["worker", *sys.argv[1:]])
