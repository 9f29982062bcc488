"""Events to stored text and back, under stable names."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eventsourcing.domain import DomainEventProtocol
from eventsourcing.persistence import JSONTranscoder, Mapper, StoredEvent

from ledger.domain.common.errors import InvariantBroken
from ledger.domain.order_stream.events import Event
from ledger.store.event_names import EVENT_TYPES, RETIRED_ORDER_EVENTS, WRITABLE

_STORED_NAMES = {
    stream_kind: {kind: name for name, kind in names.items()} for stream_kind, names in WRITABLE.items()
}

# When an event's shape changes, its name gets a function here that brings old data up to date.
Upcaster = Callable[[dict[str, Any]], dict[str, Any]]
UPCASTERS: dict[str, Upcaster] = {}


@dataclass(frozen=True)
class Recorded:
    """An event at its place in a stream. The first two names are the ones that `eventsourcing` asks for."""

    originator_id: str
    originator_version: int
    event: Event


class EventMapper(Mapper[str]):
    """The stock mapper cannot take nested models, and would store Python paths as names."""

    def __init__(self, upcasters: dict[str, Upcaster] = UPCASTERS) -> None:
        super().__init__(JSONTranscoder())
        self._upcasters = upcasters

    def to_stored_event(self, domain_event: DomainEventProtocol[str]) -> StoredEvent:
        assert isinstance(domain_event, Recorded)
        stream, event = domain_event.originator_id, domain_event.event
        # Defaults are written out, so that changing one never changes what a stored event means.
        data = event.model_dump_json().encode()
        return StoredEvent(stream, domain_event.originator_version, _stored_name(stream, type(event)), data)

    def to_domain_event(self, stored_event: StoredEvent) -> Recorded:
        event = self.decode(stored_event.topic, stored_event.state)
        return Recorded(str(stored_event.originator_id), stored_event.originator_version, event)

    def decode(self, name: str, data: str | bytes) -> Event:
        if name not in EVENT_TYPES:
            raise InvariantBroken(f"unknown event {name!r}; was it written by a newer release?")
        if upcast := self._upcasters.get(name):
            data = json.dumps(upcast(json.loads(data)))
        return EVENT_TYPES[name].model_validate_json(data)


def _stored_name(stream: str, kind: type[Event]) -> str:
    """The record is append-only, so an event that its stream cannot replay would break it for good."""
    prefix, colon, _ = stream.partition(":")
    if name := _STORED_NAMES.get(prefix + colon, {}).get(kind):
        return name
    if kind in RETIRED_ORDER_EVENTS.values():
        raise InvariantBroken(f"{kind.__name__} is retired: it is read, and never written")
    raise InvariantBroken(f"{kind.__name__} is not registered for {prefix} streams in store/event_names.py")


MAPPER = EventMapper()
