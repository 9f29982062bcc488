"""Decisions that people made outside the ledger. What returns an iterator needs a transaction."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import reduce
from typing import NamedTuple

from ledger.domain.past import stream as past
from ledger.domain.past.stream import SHADOW, Past
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.store.connection import Connection, scan
from ledger.store.queries import event_log
from ledger.store.streams import PAST
from ledger.store.unreadable import STRICT, Reading, Skipping

_AFTER_THE_LAST = PAST[:-1] + chr(ord(PAST[-1]) + 1)
_AUTOMATIC = "FROM ledger.past_decisions WHERE batch = %s AND tier = 'auto'"


class Batch(NamedTuple):
    batch: str
    recorded_at: datetime
    decisions: int
    outcomes: int


def as_recorded(connection: Connection) -> Iterator[DecisionOutcome]:
    """Those that the policy of their time did not block, oldest first."""
    query = (
        "SELECT asked_at, evidence FROM ledger.past_decisions WHERE tier <> 'block'"
        " ORDER BY asked_at, decision_id"
    )
    for asked_at, evidence in scan(connection, query):
        yield DecisionOutcome(**json.loads(evidence) | {"proposed_at": asked_at})


def policy_versions(connection: Connection) -> list[int]:
    return [v for (v,) in connection.execute("SELECT DISTINCT policy_version FROM ledger.past_decisions")]


def every_order(connection: Connection, skipping: Skipping = STRICT) -> Iterator[Past]:
    for entries in event_log.streams(connection, PAST, _AFTER_THE_LAST):
        state = None
        with skipping, Reading(entries[0].stream):
            state = reduce(past.evolve, (entry.event for entry in entries), Past())
        if state is not None:
            yield state


def orders_of_customers(connection: Connection, customer_ids: Collection[str]) -> list[str]:
    query = "SELECT DISTINCT stream FROM ledger.past_decisions WHERE customer_id = ANY(%s)"
    return [stream.removeprefix(PAST) for (stream,) in connection.execute(query, [list(customer_ids)])]


def orders_in_batch(connection: Connection, batch: str) -> list[str]:
    query = "SELECT stream FROM ledger.past_batches WHERE batch = %s ORDER BY stream"
    return [stream.removeprefix(PAST) for (stream,) in connection.execute(query, [batch])]


def order_of(connection: Connection, decision_id: str) -> str | None:
    query = "SELECT stream FROM ledger.past_decisions WHERE decision_id = %s"
    return next((stream.removeprefix(PAST) for (stream,) in connection.execute(query, [decision_id])), None)


def batches(connection: Connection) -> list[Batch]:
    rows = connection.execute(
        "SELECT batch, max(recorded_at), sum(decisions), sum(outcomes) FROM ledger.past_batches"
        " GROUP BY 1 ORDER BY 2, 1"
    )
    return [Batch(*row) for row in rows]


def count_automatic_in_shadow(connection: Connection, customer_id: str, since: datetime) -> int:
    query = f"SELECT count(*) {_AUTOMATIC} AND customer_id = %s AND asked_at > %s"
    [(count,)] = connection.execute(query, [SHADOW, customer_id, since])
    return int(count)


def spent_in_shadow(connection: Connection, currency: str, since: datetime) -> Counter[Segment]:
    """What would have been paid automatically, by category."""
    query = (
        f"SELECT reason, product, sum(amount) {_AUTOMATIC} AND currency = %s AND asked_at >= %s"
        " GROUP BY reason, product"
    )
    rows = connection.execute(query, [SHADOW, currency, since])
    return Counter({Segment(reason, product, currency): int(spent) for reason, product, spent in rows})
