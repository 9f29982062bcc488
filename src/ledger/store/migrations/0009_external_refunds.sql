-- Refunds made elsewhere are counted by proof, so the rows that follow from them are derived again.
DELETE FROM ledger.transfers;
