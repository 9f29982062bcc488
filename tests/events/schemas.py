"""The JSON Schema of every stored event, in one document.

`required` lists the fields that every stored event has. Defaults are written out, so those are all the
fields that a model began with. One that was added later is not listed, and old data relies on its default.
"""

import hashlib
import json
from pathlib import Path

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ledger.store.event_names import RETIRED_ORDER_EVENTS, WRITABLE
from ledger.store.streams import ORDER

SCHEMA_FILE = Path(__file__).parents[2] / "docs" / "reference" / "events.schema.json"
READABLE = WRITABLE | {ORDER: WRITABLE[ORDER] | RETIRED_ORDER_EVENTS}


class _AsStored(GenerateJsonSchema):
    def field_title_should_be_set(self, schema):
        return False

    def field_is_required(self, field, total):
        return True

    def decimal_schema(self, schema):
        return {"type": "string", "format": "decimal"}

    def get_default_value(self, schema):
        value = schema["default_factory"]() if "default_factory" in schema else schema["default"]
        # `{}` stands for a model with all its own defaults, which its definition already states.
        return {} if isinstance(value, BaseModel) and not value.model_fields_set else value


def describe(streams, upcasters):
    """The schemas of these events, as if none had been stored before."""
    kinds = {name: kind for names in streams.values() for name, kind in names.items()}
    models = [(kind, "validation") for kind in kinds.values()]
    definitions = models_json_schema(models, schema_generator=_AsStored)[1]["$defs"]
    for definition in definitions.values():
        definition.pop("title", None)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$comment": "Made by `make event-schemas`. It also records what old data lacks, so never edit it.",
        "x-streams": {stream.rstrip(":"): list(names) for stream, names in streams.items()},
        "x-upcast": sorted(upcasters),
        "$defs": definitions,
    }


def name_in(reference):
    return reference["$ref"].rpartition("/")[2]


def options(schema):
    """The alternatives that a schema allows, with each value of an enum as one."""
    if "anyOf" in schema:
        return [option for each in schema["anyOf"] for option in options(each)]
    if "enum" in schema:
        return [{"type": schema.get("type"), "const": value} for value in schema["enum"]]
    return [schema]


def read():
    return json.loads(SCHEMA_FILE.read_bytes())


def as_text(node, depth=0):
    """One line for each field, so that a change is easy to review."""
    if not isinstance(node, dict) or not node or depth == 4:
        return json.dumps(node, ensure_ascii=False)
    indent = " " * depth
    lines = (f"{indent} {json.dumps(key)}: {as_text(value, depth + 1)}" for key, value in node.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}" + "\n" * (depth == 0)


def digest():
    return hashlib.sha256(SCHEMA_FILE.read_bytes()).hexdigest()
