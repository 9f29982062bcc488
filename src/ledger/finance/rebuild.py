"""Remakes the projections from the events, a few streams at a time, while workers go on writing."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from ledger.finance import derived
from ledger.finance.replay import SELECT_EVENTS, Entry
from ledger.finance.verify import STREAMS_PER_BATCH, Progress, Report, check_orphans
from ledger.store import projections
from ledger.store.store import Store
from ledger.store.streams import ADMIN
from ledger.store.transaction import Transaction


@dataclass
class Rebuilt(Report):
    """The rows of a stream that is damaged or gone are left as they are, so that the evidence stays."""

    repaired: int = 0


def rebuild(store: Store, progress: Progress = lambda events: None) -> Rebuilt:
    rebuilt, after = Rebuilt(), ""
    while names := _streams_after(store, after):
        after = names[-1]
        batch = store.write(partial(_rebuild, names=names))
        rebuilt.streams += batch.streams
        rebuilt.events += batch.events
        rebuilt.repaired += batch.repaired
        for problem in batch.problems:
            rebuilt.add(problem.stream, problem.detail)
        progress(batch.events)
    with store.snapshot() as transaction:
        check_orphans(transaction.connection, rebuilt)
    store.write(_sum_the_budget)
    return rebuilt


def _streams_after(store: Store, after: str) -> list[str]:
    query = "SELECT DISTINCT stream FROM ledger.events WHERE stream > %s ORDER BY stream LIMIT %s"
    with store.connection() as connection:
        return [stream for (stream,) in connection.execute(query, [after, STREAMS_PER_BATCH])]


def _rebuild(transaction: Transaction, names: list[str]) -> Rebuilt:
    connection, rebuilt = transaction.connection, Rebuilt()
    # In name order, customers come before orders, as for every other writer.
    transaction.lock(*(name for name in names if name != ADMIN))
    # An import takes no lock, but it moves a stream's head before it touches that stream's rows.
    heads = connection.execute(
        "SELECT stream, hash FROM ledger.heads WHERE stream = ANY(%s) FOR UPDATE", [names]
    ).fetchall()
    closed = "SELECT stream, hash FROM ledger.closed_heads WHERE stream = ANY(%s)"
    once_held = defaultdict(set)
    for stream, head in (*heads, *connection.execute(closed, [names])):
        once_held[stream].add(head)
    query = f"{SELECT_EVENTS} WHERE stream = ANY(%s) ORDER BY stream, version"
    batch = {}
    for stream, group in groupby(
        map(Entry._make, connection.execute(query, [names])), lambda entry: entry.stream
    ):
        entries = list(group)
        rows, problems = derived.derive(entries)
        if once_held[stream] - {entry.hash for entry in entries}:
            problems.append("does not hold its recorded head: events were removed or rewritten")
        if not problems:
            batch[stream] = rows
        rebuilt.add(stream, *problems)
        rebuilt.streams += 1
        rebuilt.events += len(entries)
    differences = list(derived.differences(connection, batch))
    for _, table, stored, expected in differences:
        table.update(connection, stored, expected)
    rebuilt.repaired = len({difference.stream for difference in differences})
    return rebuilt


def _sum_the_budget(transaction: Transaction) -> None:
    """A decision that is under way has not committed its refund, and adds to the budget after this."""
    transaction.connection.execute(
        "LOCK TABLE ledger.auto_budget IN EXCLUSIVE MODE; DELETE FROM ledger.auto_budget;"
        f" INSERT INTO ledger.auto_budget {projections.AUTO_BUDGET}".encode()
    )
