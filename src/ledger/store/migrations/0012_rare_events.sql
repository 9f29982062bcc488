-- The metrics read these events, which no projection holds. They are few, so the index is small.
CREATE INDEX ON ledger.events (name, stream)
    WHERE name IN ('CommandAccepted', 'CaseOpened', 'RefundEscalated', 'ProposalRefused', 'ProposalTurnedAway');
