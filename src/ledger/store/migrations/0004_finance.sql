-- Projections.

CREATE TABLE ledger.bookings (
    order_id    text COLLATE "C" NOT NULL,
    version     integer NOT NULL,
    provider    text NOT NULL,
    refund_id   text NOT NULL,
    kind        text NOT NULL,
    currency    text NOT NULL,
    amount      bigint NOT NULL,
    net         bigint NOT NULL,
    tax         bigint NOT NULL,
    shipping    bigint NOT NULL,
    happened_at timestamptz NOT NULL,
    recorded_at timestamptz NOT NULL,
    PRIMARY KEY (order_id, version, provider)
);

CREATE TABLE ledger.transfers (
    order_id            text COLLATE "C" NOT NULL,
    reference           text NOT NULL,
    provider            text NOT NULL,
    account             text NOT NULL,
    leg_id              text,
    is_ours             boolean NOT NULL,
    amount              bigint NOT NULL,
    currency            text NOT NULL,
    status              text NOT NULL,
    created_at          timestamptz NOT NULL,
    changed_at          timestamptz NOT NULL,
    transaction         text,
    failure_transaction text,
    PRIMARY KEY (order_id, reference)
);
CREATE INDEX ON ledger.transfers (changed_at);
CREATE INDEX ON ledger.transfers (reference);
CREATE INDEX ON ledger.transfers (transaction);
CREATE INDEX ON ledger.transfers (failure_transaction) WHERE failure_transaction IS NOT NULL;

-- The heads that each month's digest was taken over. The digest itself is in an event, and with finance.
CREATE TABLE ledger.closed_heads (
    month   text NOT NULL,
    stream  text COLLATE "C" NOT NULL,
    version integer NOT NULL,
    hash    text NOT NULL,
    PRIMARY KEY (month, stream)
);
CREATE INDEX ON ledger.closed_heads (stream);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON ledger.closed_heads
    FOR EACH STATEMENT EXECUTE FUNCTION ledger.refuse_change();
