"""For decisions of several steps, where each step must see what the last one decided."""

from collections.abc import Iterable

from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.state import OrderState


class Draft:
    def __init__(self, state: OrderState) -> None:
        self.state = state
        self.events: list[Event] = []

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.state = evolve(self.state, event)
            self.events.append(event)
