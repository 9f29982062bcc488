-- When a background duty last finished, on whichever worker. It is no part of the record.
CREATE TABLE ledger.last_runs (
    name text PRIMARY KEY,
    at   timestamptz NOT NULL
);
