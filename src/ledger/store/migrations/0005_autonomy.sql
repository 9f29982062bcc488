-- A projection: each decision, and what came of it.
CREATE TABLE ledger.observations (
    refund_id           text PRIMARY KEY,
    order_id            text COLLATE "C" NOT NULL,
    customer_id         text NOT NULL,
    proposed_at         timestamptz NOT NULL,
    tier                text NOT NULL,
    checks              text NOT NULL,
    effect              text,
    chance              double precision NOT NULL,
    agreed              boolean,
    chargeback          boolean NOT NULL,
    complaint           boolean NOT NULL,
    reversal            boolean NOT NULL,
    reason              text NOT NULL,
    product             text NOT NULL,
    currency            text NOT NULL,
    amount              bigint NOT NULL,
    cumulative          bigint NOT NULL,
    order_total         bigint NOT NULL,
    units               bigint NOT NULL,
    evidence            integer NOT NULL,
    days_since_purchase integer NOT NULL,
    days_in_window      integer NOT NULL,
    recent_auto_refunds integer NOT NULL,
    strikes             integer NOT NULL
);
CREATE INDEX ON ledger.observations (order_id);
CREATE INDEX ON ledger.observations (proposed_at, refund_id);
CREATE INDEX ON ledger.observations (proposed_at, refund_id) WHERE tier = 'auto' AND chance > 0 AND agreed IS NULL;

-- A projection: when each order was placed, for costs and rates per order.
CREATE TABLE ledger.orders (
    order_id    text COLLATE "C" PRIMARY KEY,
    customer_id text NOT NULL,
    currency    text NOT NULL,
    placed_at   timestamptz NOT NULL,
    total       bigint NOT NULL,
    outside     bigint NOT NULL
);
CREATE INDEX ON ledger.orders (placed_at);
