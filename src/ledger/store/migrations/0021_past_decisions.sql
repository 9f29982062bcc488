-- A projection: decisions that people made outside the ledger. It is apart from `observations`, so that
-- no audit, metric, budget or alarm can count them.
CREATE TABLE ledger.past_decisions (
    decision_id    text PRIMARY KEY,
    stream         text COLLATE "C" NOT NULL,
    batch          text NOT NULL,
    policy_version integer NOT NULL,
    customer_id    text NOT NULL,
    asked_at       timestamptz NOT NULL,
    reason         text NOT NULL,
    product        text NOT NULL,
    currency       text NOT NULL,
    tier           text NOT NULL,
    amount         bigint NOT NULL,
    evidence       text NOT NULL
);
CREATE INDEX ON ledger.past_decisions (stream);
CREATE INDEX ON ledger.past_decisions (customer_id);
CREATE INDEX ON ledger.past_decisions (asked_at, decision_id);

-- A projection: what each import, and shadow mode, has in each stream.
CREATE TABLE ledger.past_batches (
    batch       text NOT NULL,
    stream      text COLLATE "C" NOT NULL,
    recorded_at timestamptz NOT NULL,
    decisions   integer NOT NULL,
    outcomes    integer NOT NULL,
    PRIMARY KEY (batch, stream)
);
CREATE INDEX ON ledger.past_batches (stream);
