"""A stream as it was written, and an order's balance at any time."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ledger.domain.errors import NotFound
from ledger.domain.events import Event
from ledger.domain.evolve import evolve
from ledger.domain.state import Balance, OrderState
from ledger.store.mapper import MAPPER
from ledger.store.store import Store
from ledger.store.transaction import ORDER


class Entry(NamedTuple):
    """One row of `ledger.events`."""

    stream: str
    version: int
    name: str
    data: str
    hash: str

    @property
    def event(self) -> Event:
        return MAPPER.decode(self.name, self.data)

    def as_json(self) -> dict[str, Any]:
        return {"type": self.name, "version": self.version, **json.loads(self.data), "hash": self.hash}


def replay(store: Store, stream: str, at: datetime | None = None) -> Iterator[Entry]:
    with store.connection() as connection:
        query = (
            "SELECT stream, version, name, data, hash FROM ledger.events WHERE stream = %s ORDER BY version"
        )
        entries = [Entry(*row) for row in connection.execute(query, [stream])]
    if not entries:
        kind, _, name = stream.partition(":")
        raise NotFound(f"No {kind} {name!r} is on record.")
    for entry in entries:
        if at is not None and entry.event.at > at:
            return
        yield entry


def balance(store: Store, order_id: str, at: datetime | None = None) -> Balance:
    state: OrderState | None = None
    for entry in replay(store, ORDER + order_id, at):
        state = evolve(state, entry.event)
    if state is None:
        raise NotFound(f"Order {order_id!r} had not been recorded by {at}.")
    return state.balance
