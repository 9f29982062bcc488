-- The words that came with a quote, until it is confirmed. If it never is, they expire.
CREATE TABLE ledger.unconfirmed_quotes (
    digest     text PRIMARY KEY REFERENCES ledger.personal_data ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON ledger.unconfirmed_quotes (expires_at);
