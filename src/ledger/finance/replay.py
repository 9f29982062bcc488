"""Streams as they were written, and balances, as of any time."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import reduce
from itertools import takewhile

from ledger.domain.common.errors import NotFound
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.state import Balance, OrderState
from ledger.store.queries import event_log
from ledger.store.queries.event_log import Entry
from ledger.store.store import Store
from ledger.store.streams import ORDER
from ledger.store.unreadable import STRICT, Reading, Skipping


def replay(store: Store, stream: str, at: datetime | None = None) -> list[Entry]:
    with store.connection() as connection:
        entries = event_log.entries_of(connection, stream)
    if not entries:
        kind, _, name = stream.partition(":")
        raise NotFound(f"No {kind} {name!r} is on record.")
    return _until(entries, at)


def replay_all(
    store: Store, prefix: str = "", at: datetime | None = None, skipping: Skipping = STRICT
) -> Iterator[list[Entry]]:
    """Stream by stream, from one snapshot."""
    with store.snapshot() as transaction:
        for entries in event_log.streams(transaction.connection):
            so_far = []
            with skipping:
                so_far = _until(entries, at) if entries[0].stream.startswith(prefix) else []
            if so_far:
                yield so_far


def balance(store: Store, order_id: str, at: datetime | None = None) -> Balance:
    entries = replay(store, ORDER + order_id, at)
    if not entries:
        raise NotFound(f"Order {order_id!r} had not been recorded by {at}.")
    return state_of(entries).balance


def state_of(entries: Sequence[Entry]) -> OrderState:
    with Reading(entries[0].stream):
        return reduce(evolve, (entry.event for entry in entries[1:]), evolve(None, entries[0].event))


def _until(entries: list[Entry], at: datetime | None) -> list[Entry]:
    return entries if at is None else list(takewhile(lambda entry: entry.event.at <= at, entries))
