-- Refunds made elsewhere are counted by proof, so the rows that follow from them are derived again.
DELETE FROM ledger.transfers;

ALTER TABLE ledger.bookings ADD overpaid bigint NOT NULL DEFAULT 0;

CREATE TABLE ledger.external_bookings (
    order_id    text COLLATE "C" NOT NULL,
    version     integer NOT NULL,
    provider    text NOT NULL,
    reference   text NOT NULL,
    kind        text NOT NULL,
    booked_to   text NOT NULL,
    currency    text NOT NULL,
    amount      bigint NOT NULL,
    happened_at timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    PRIMARY KEY (order_id, version, provider, reference, kind, booked_to)
);
CREATE INDEX ON ledger.external_bookings (reference);

CREATE TABLE ledger.listed_refunds (
    order_id    text COLLATE "C" NOT NULL,
    record      text NOT NULL,
    currency    text NOT NULL,
    proved      bigint NOT NULL,
    in_doubt    bigint NOT NULL,
    happened_at timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    PRIMARY KEY (order_id, record)
);

-- References are not unique here, because earlier releases let two orders share one.
CREATE TABLE ledger.receipts (
    leg_id    text PRIMARY KEY,
    order_id  text COLLATE "C" NOT NULL,
    method    text NOT NULL,
    reference text NOT NULL
);
CREATE INDEX ON ledger.receipts (order_id);
CREATE INDEX ON ledger.receipts (reference);
