-- Who is signed in, and who is working on what. Neither is part of the record.

CREATE TABLE ledger.sign_ins (
    digest     text PRIMARY KEY,
    link_id    text UNIQUE,
    name       text NOT NULL,
    public_key text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE ledger.claims (
    subject_id text PRIMARY KEY,
    name       text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE INDEX ON ledger.refunds (proposed_at, refund_id)
    WHERE queue IN ('stuck', 'owed') OR status = 'unknown';
