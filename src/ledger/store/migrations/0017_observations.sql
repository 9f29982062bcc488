ALTER TABLE ledger.observations
    ADD COLUMN chargeback_days integer,
    ADD COLUMN judge           text,
    ADD COLUMN second_look     boolean NOT NULL DEFAULT false,
    ADD COLUMN second_agreed   boolean,
    ADD COLUMN source          text NOT NULL DEFAULT 'ledger';
CREATE INDEX ON ledger.observations (proposed_at, refund_id) WHERE chargeback;
