-- The terms are a column of the row that they are made from, so whatever erases one erases the other.
ALTER TABLE ledger.personal_data ADD terms tsvector;
CREATE INDEX ON ledger.personal_data USING gin (terms) WHERE terms IS NOT NULL;

-- `contact` is the digest of the order's current details, so details that were replaced find nothing.
ALTER TABLE ledger.orders ADD status text NOT NULL DEFAULT '', ADD contact text COLLATE "C";
CREATE INDEX ON ledger.orders (contact) WHERE contact IS NOT NULL;
CREATE INDEX ON ledger.orders (customer_id, placed_at);

-- Pages show the start of a refund's id, and an RMA is its end.
CREATE INDEX ON ledger.refunds (left(refund_id, 9));
CREATE INDEX ON ledger.refunds (right(refund_id, 12));
