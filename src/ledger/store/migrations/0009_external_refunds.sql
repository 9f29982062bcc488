-- Refunds made elsewhere are counted by proof, so the rows that follow from them are derived again.
DELETE FROM ledger.transfers;

ALTER TABLE ledger.bookings ADD overpaid bigint NOT NULL DEFAULT 0, ADD fees bigint NOT NULL DEFAULT 0;

ALTER TABLE ledger.refunds
    ADD fees        bigint NOT NULL DEFAULT 0,
    ADD refund_to   text,
    ADD pay_by      timestamptz,
    ADD is_due_soon boolean NOT NULL DEFAULT false;

-- The order in which the console lists a queue.
CREATE INDEX ON ledger.refunds
    (queue, (CASE WHEN is_due_soon THEN pay_by ELSE 'infinity' END), proposed_at, refund_id)
    WHERE queue IS NOT NULL;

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
