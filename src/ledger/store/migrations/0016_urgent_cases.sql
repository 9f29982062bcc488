-- Cases about safety or health come first in their queue, whether they began so or became so.
ALTER TABLE ledger.cases ADD is_urgent boolean NOT NULL DEFAULT false;

WITH entries AS MATERIALIZED (
    SELECT data::json AS entry FROM ledger.events
    WHERE starts_with(stream, 'customer:') AND name IN ('CaseOpened', 'CaseAmended')
)
UPDATE ledger.cases SET is_urgent = true
WHERE case_id IN (SELECT entry ->> 'case_id' FROM entries WHERE entry ->> 'why' IN ('safety', 'medical'));

CREATE INDEX ON ledger.cases ((NOT is_urgent), opened_at, case_id) WHERE is_open;
