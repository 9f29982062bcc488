-- A host lists the refunds of one status, oldest first.
CREATE INDEX ON ledger.refunds (status, proposed_at, refund_id);

-- Accepted commands whose workflows the sweeper has yet to wake.
CREATE TABLE ledger.wake_ups (
    refund_id text NOT NULL,
    token_id  text NOT NULL,
    PRIMARY KEY (refund_id, token_id)
);
