"""An order, its parts and payments, and what passes between the ledger and a payment provider."""
