-- Every page of the console counts the second looks that wait.
CREATE INDEX ON ledger.observations (proposed_at, refund_id) WHERE second_look;
