-- A process checks the schema only as it starts. This stops one that a later migration has overtaken: it can
-- append no event, and so can claim no send. `ledger.schema` is the last migration that the process ships.
CREATE FUNCTION ledger.refuse_outdated_writer() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM ledger.migrations
        WHERE name COLLATE "C" > coalesce(current_setting('ledger.schema', true), '')
          AND name NOT LIKE '%.compatible.sql'
    ) THEN
        RAISE object_not_in_prerequisite_state
            USING MESSAGE = 'it was migrated by a newer release, so this one may not write. Upgrade refund-ledger.';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER current_writers_only BEFORE INSERT ON ledger.events
    FOR EACH STATEMENT EXECUTE FUNCTION ledger.refuse_outdated_writer();
