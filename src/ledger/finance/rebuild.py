"""Remakes the projections from the events, a few streams at a time, while workers go on writing."""

from dataclasses import dataclass
from functools import partial

from ledger.finance import derived
from ledger.finance.verify import STREAMS_PER_BATCH, Progress, Report, check_orphans
from ledger.store import marks, personal
from ledger.store.queries import event_log, heads, integrity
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
    store.write(lambda transaction: integrity.recount_auto_budget(transaction.flush()))
    rebuilt.repaired += store.write(lambda transaction: personal.reindex(transaction.flush()))
    rebuilt.repaired += store.write(lambda transaction: marks.remark(transaction.flush()))
    return rebuilt


def _streams_after(store: Store, after: str) -> list[str]:
    with store.connection() as connection:
        return event_log.stream_names(connection, after, STREAMS_PER_BATCH)


def _rebuild(transaction: Transaction, names: list[str]) -> Rebuilt:
    connection, rebuilt = transaction.flush(), Rebuilt()
    # In name order, customers come before orders, as for every other writer.
    transaction.lock(*(name for name in names if name != ADMIN))
    # An import takes no lock, but it moves a stream's head before it touches that stream's rows.
    once_held = heads.lock_and_list_hashes(connection, names)
    batch = {}
    for entries in event_log.streams_named(connection, names):
        stream = entries[0].stream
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
