-- A guard must stop the transaction by itself, because the COMMIT is already on its way.
CREATE FUNCTION ledger.require(holds boolean, code text, complaint text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF holds IS NOT TRUE THEN
        RAISE EXCEPTION USING ERRCODE = code, MESSAGE = complaint;
    END IF;
END $$;

-- Counting a customer's auto refunds does not walk through their reviewed ones.
CREATE INDEX ON ledger.refunds (customer_id, proposed_at) WHERE auto_amount > 0;
