from refund_ledger.cli import main

main()
