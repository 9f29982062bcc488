-- What was said and done in each conversation, for whoever takes it over. The words are in `personal_data`,
-- so erasing a customer takes their turns with it. A turn is dropped after 30 days, unless a case has kept it.

CREATE TABLE ledger.turns (
    customer_id     text NOT NULL,
    conversation_id text NOT NULL,
    position        integer NOT NULL,
    at              timestamptz NOT NULL,
    digest          text NOT NULL UNIQUE REFERENCES ledger.personal_data ON DELETE CASCADE,
    is_kept         boolean NOT NULL,
    PRIMARY KEY (customer_id, conversation_id, position)
);
CREATE INDEX ON ledger.turns (at) WHERE NOT is_kept;
