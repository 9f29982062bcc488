-- Both follow from the facts that a decision recorded. Earlier decisions recorded none, and had no caps.
CREATE TABLE ledger.category_charges (
    refund_id text NOT NULL,
    product   text NOT NULL,
    order_id  text COLLATE "C" NOT NULL,
    day       date NOT NULL,
    currency  text NOT NULL,
    reason    text NOT NULL,
    amount    bigint NOT NULL,
    PRIMARY KEY (refund_id, product)
);
CREATE INDEX ON ledger.category_charges (order_id);

CREATE TABLE ledger.category_budget (
    day      date NOT NULL,
    currency text NOT NULL,
    reason   text NOT NULL,
    product  text NOT NULL,
    spent    bigint NOT NULL,
    PRIMARY KEY (day, currency, reason, product)
);
