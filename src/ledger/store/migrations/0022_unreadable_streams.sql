-- Streams that some process could not read, until one can. It is no part of the record.
CREATE TABLE ledger.unreadable_streams (
    stream   text COLLATE "C" PRIMARY KEY,
    why      text NOT NULL,
    found_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON ledger.unreadable_streams (found_at);

-- An event's data, or null if it is damaged. A plain cast would fail a query about every stream for one.
CREATE FUNCTION ledger.fields(data text) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    at timestamptz;
BEGIN
    at := data::json ->> 'at';
    RETURN data::json;
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;
