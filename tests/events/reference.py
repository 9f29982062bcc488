"""The manual's reference of events, written from their schemas."""

import json

from ledger.store.event_names import RETIRED_ORDER_EVENTS
from tests.events.schemas import SCHEMA_FILE, name_in, options

PAGE = SCHEMA_FILE.with_name("events.md")

_INTRODUCTION = f"""# Events

<!-- Made by `make event-schemas`. To change the words, edit the docstrings of the events. -->

The ledger records everything that happens as an event: a row in the table `ledger.events`, with a stream, a
name and JSON data. This page lists every name and its fields. The same is in
[`{SCHEMA_FILE.name}`]({SCHEMA_FILE.name}) as JSON Schema, under `$defs` and the event's name.

- Every event has `at`, the time at which it was recorded. The tables leave it out.
- A whole-number amount is in minor units, such as cents. A decimal is a string, such as `"19.99"`.
- A leg is the part of a refund that goes back to one payment.
- A field with a value under "If absent" was added in a later release. Older events lack it, and are read as
  if they had that value.
"""
_STREAMS = {
    "order": ("Order streams", "Each order has a stream, named `order:` and the order's id."),
    "customer": ("Customer streams", "Each customer has a stream, named `customer:` and the customer's id."),
    "admin": ("The administration stream", "The whole ledger has one stream named `admin`."),
    "past": (
        "Decisions that people made",
        "An order with imported decisions, or with requests that shadow mode saw, has a second stream, named"
        " `past:` and its id.",
    ),
    "exception": (
        "Exception streams",
        "An exception for finance that concerns no order has a stream, named `exception:` and its id.",
    ),
}
_RETIRED = "Retired events", "Order streams from earlier releases may hold these. They are never written now."
_SHARED = "Types inside events", "The fields above refer to these."
_WORDS = {"date-time": "time", "integer": "whole number"}


def page(document):
    definitions, sections, events = document["$defs"], [], set()
    for stream, names in document["x-streams"].items():
        sections.append((_STREAMS[stream], [name for name in names if name not in RETIRED_ORDER_EVENTS]))
        events.update(names)
    sections += [(_RETIRED, list(RETIRED_ORDER_EVENTS)), (_SHARED, sorted(definitions.keys() - events))]
    blocks, described = [_INTRODUCTION.rstrip()], set()
    for (title, words), names in sections:
        blocks += [f"## {title}", words]
        if again := [_link(name) for name in names if name in described]:
            blocks.append(f"It holds {' and '.join(again)}, which are described above.")
        for name in names:
            if name not in described:
                blocks += _entry(name, definitions[name], hidden="at" if name in events else None)
        described.update(names)
    return "\n\n".join(blocks) + "\n"


def _entry(name, definition, hidden):
    blocks = [f"### {name}", definition.get("description")]
    if "properties" not in definition:
        return filter(None, [*blocks, f"A {_type(definition)}."])
    fields = {field: schema for field, schema in definition["properties"].items() if field != hidden}
    rows = [["Field", "Type", "If absent"], ["---"] * 3]
    for field, schema in fields.items():
        absent = "" if field in definition["required"] else f"`{json.dumps(schema['default'])}`"
        rows.append([f"`{field}`", _type(schema), absent])
    width = 3 if fields.keys() - definition["required"] else 2
    table = "\n".join(f"| {' | '.join(row[:width])} |" for row in rows) if fields else None
    return filter(None, [*blocks, table])


def _type(schema):
    *others, last = map(_option, options(schema))
    return f"{', '.join(others)} or {last}" if others else last


def _option(schema):
    if "$ref" in schema:
        return _link(name_in(schema))
    if "const" in schema:
        return f"`{schema['const']}`"
    if "prefixItems" in schema:
        return f"list of exactly ({', '.join(map(_type, schema['prefixItems']))})"
    if "items" in schema:
        return f"list of {_inner(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map to {_inner(schema['additionalProperties'])}"
    word = schema.get("format", schema["type"])
    return _WORDS.get(word, word)


def _inner(schema):
    return f"({_type(schema)})" if len(options(schema)) > 1 else _type(schema)


def _link(name):
    return f"[{name}](#{name.lower()})"
