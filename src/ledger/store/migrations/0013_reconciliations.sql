-- What the workers did, for people to look at. None of it is part of the record.

CREATE TABLE ledger.reconciliations (
    run_id      text PRIMARY KEY,
    asked_by    text,
    asked_at    timestamptz NOT NULL,
    month       text,
    starts_at   timestamptz,
    ends_at     timestamptz,
    from_api    boolean NOT NULL,
    heard_at    timestamptz,
    ended_at    timestamptz,
    providers   text[] NOT NULL,
    matched     integer NOT NULL,
    differences integer NOT NULL,
    raised      integer NOT NULL,
    failures    text[] NOT NULL
);
CREATE INDEX ON ledger.reconciliations (asked_at);

-- From the latest reconciliation of each month and provider, as JSON.
CREATE TABLE ledger.bridges (
    month    text NOT NULL,
    provider text NOT NULL,
    bridges  text NOT NULL,
    PRIMARY KEY (month, provider)
);

CREATE TABLE ledger.contacts (
    provider     text NOT NULL,
    account      text NOT NULL,
    job          text NOT NULL,
    every        interval,
    succeeded_at timestamptz,
    failed_at    timestamptz,
    error        text,
    PRIMARY KEY (provider, account, job)
);

ALTER TABLE ledger.due_reads ADD asked_at timestamptz NOT NULL DEFAULT now();
CREATE INDEX ON ledger.transfers (provider, created_at) WHERE is_ours;
