-- Part of the erasable store: a mark goes with the record that it was made from.
CREATE TABLE ledger.marks (
    digest      text COLLATE "C" NOT NULL REFERENCES ledger.personal_data ON DELETE CASCADE,
    mark        text COLLATE "C" NOT NULL,
    customer_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (digest, mark)
);
CREATE INDEX ON ledger.marks (mark, customer_id);
CREATE INDEX ON ledger.marks (customer_id, mark);

-- Projections.

CREATE TABLE ledger.evidence (
    order_id   text COLLATE "C" NOT NULL,
    request_id text NOT NULL,
    details    text COLLATE "C" NOT NULL,
    is_used    boolean NOT NULL,
    PRIMARY KEY (order_id, request_id)
);
CREATE INDEX ON ledger.evidence (details);

CREATE TABLE ledger.strikes (
    customer_id text COLLATE "C" NOT NULL,
    position    integer NOT NULL,
    struck_at   timestamptz NOT NULL,
    PRIMARY KEY (customer_id, position)
);

CREATE TABLE ledger.flags (
    customer_id text COLLATE "C" PRIMARY KEY,
    flagged     boolean NOT NULL
);

-- Both functions step through an index from one distinct value to the next, so a thousand orders with
-- one mark cost what one does. Only an order's current details count, and only orders placed by `until`.

CREATE FUNCTION ledger.customers_sharing(shared text, most integer, until timestamptz) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    customers text[] := '{}';
    latest text := '';
BEGIN
    WHILE cardinality(customers) <= most LOOP
        SELECT m.customer_id INTO latest FROM ledger.marks AS m
        WHERE m.mark = shared AND m.customer_id > latest
            AND (SELECT placed_at FROM ledger.orders WHERE contact = m.digest LIMIT 1) <= until
        ORDER BY m.customer_id LIMIT 1;
        IF NOT FOUND THEN
            RETURN customers;
        END IF;
        customers := customers || latest;
    END LOOP;
    RETURN '{}';
END $$;

CREATE FUNCTION ledger.linked_customers(
    customer text, its_order text, most_per_mark integer, most_marks integer, most integer, until timestamptz
) RETURNS text[] LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE theirs (mark, step) AS (
            SELECT 'person:' COLLATE "C", 0
            UNION ALL
            SELECT (SELECT min(m.mark) FROM ledger.marks AS m
                    WHERE m.customer_id = customer AND m.mark > theirs.mark), step + 1
            FROM theirs WHERE mark IS NOT NULL AND step < most_marks),
        -- Most marks are nobody else's, and the index alone shows that.
        shared AS MATERIALIZED (
            SELECT mark FROM theirs
            WHERE (SELECT min(m.customer_id) <> max(m.customer_id) FROM ledger.marks AS m
                   WHERE m.mark = theirs.mark)
            UNION
            SELECT mark FROM ledger.marks
            WHERE digest = (SELECT contact FROM ledger.orders WHERE order_id = its_order))
        SELECT DISTINCT other COLLATE "C"
        FROM shared, ledger.customers_sharing(mark, most_per_mark, until) AS sharers, unnest(sharers) AS other
        WHERE customer = ANY (sharers) AND other <> customer ORDER BY 1 LIMIT most);
END $$;
