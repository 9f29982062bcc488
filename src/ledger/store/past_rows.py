"""The tables of decisions that people made outside the ledger."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from pydantic_core import to_json

from ledger.domain.past.outcomes import as_evidence
from ledger.domain.past.stream import Past
from ledger.store.table import Row, Table


class PastRow(NamedTuple):
    decision_id: str
    stream: str
    batch: str
    policy_version: int
    customer_id: str
    asked_at: datetime
    reason: str
    product: str
    currency: str
    tier: str  # that the rules would have given
    amount: int
    evidence: str  # its `DecisionOutcome`, as a JSON object


PAST_DECISIONS = Table("past_decisions", PastRow._fields, owner="stream")
PAST_BATCHES = Table(
    "past_batches", ("batch", "stream", "recorded_at", "decisions", "outcomes"), owner="stream", key_length=2
)


def past_rows(stream: str, past: Past) -> dict[Table, Sequence[Row]]:
    rows = []
    for key, decision in past.decisions.items():
        asked, case = decision.rehearsed, as_evidence(past, decision)
        # Without its defaults, so that a field which a later release adds changes no stored row.
        defaults = case._field_defaults
        fields = {k: v for k, v in case._asdict().items() if k not in defaults or v != defaults[k]}
        place = (key, stream, asked.batch, asked.policy_version, case.customer_id, asked.asked_at)
        rows.append(PastRow(*place, *case.segment, asked.answer.tier, case.amount, to_json(fields).decode()))
    decided = [(each.rehearsed.batch, each.rehearsed.at) for each in past.decisions.values()]
    followed = [(each.batch, each.at) for each in past.outcomes if each.batch]
    decisions, outcomes = Counter(batch for batch, _ in decided), Counter(batch for batch, _ in followed)
    batches = [
        (batch, stream, at, decisions[batch], outcomes[batch])
        for batch, at in dict(decided + followed).items()
    ]
    return {PAST_DECISIONS: rows, PAST_BATCHES: batches}
