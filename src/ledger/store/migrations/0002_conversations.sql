-- Working memory of the guardrails, shared by every server process. It is no part of the record,
-- holds nobody's words, and is dropped after 30 quiet days.

CREATE TABLE ledger.conversations (
    customer_id     text NOT NULL,
    conversation_id text NOT NULL,
    calls           integer NOT NULL DEFAULT 0,
    failures        integer NOT NULL DEFAULT 0,
    signals         text[] NOT NULL DEFAULT '{}',
    steps           text[] NOT NULL DEFAULT '{}',
    updated_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (customer_id, conversation_id)
);
CREATE INDEX ON ledger.conversations (updated_at);

CREATE TABLE ledger.hourly_counts (
    name  text PRIMARY KEY,
    since timestamptz NOT NULL,
    count integer NOT NULL
);
CREATE INDEX ON ledger.hourly_counts (since);
