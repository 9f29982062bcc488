"""Whether an upcaster mends a change. It is tried on data that is made up from the old schema."""

import json

from pydantic import BaseModel

from tests.events.comparison import DEFAULT_CHANGED
from tests.events.schemas import name_in, options

_BY_FORMAT = {"date-time": "2026-01-01T00:00:00Z", "date": "2026-01-01", "duration": "P1D", "decimal": "1"}
_BY_TYPE = {"string": "x", "integer": 1, "number": 0.5, "boolean": True, "null": None}


def why_not_covered(upcast, kind, old, breaks):
    """None if every example of the old event is read, without falling back on a default that changed."""
    for data in _examples({"$ref": kind.__name__}, old["$defs"]):
        text = json.dumps(data)
        try:
            event = kind.model_validate_json(json.dumps(upcast(json.loads(text))))
        except (LookupError, TypeError, ValueError) as error:
            return f"its upcaster fails on {text}: {error!r}"
        defaulted = set(_defaulted(event))
        for model, field, how in breaks:
            if how == DEFAULT_CHANGED and (model, field) in defaulted:
                return f"its upcaster does not fill in {model}.{field}"
    return None


def _examples(schema, definitions):
    """Between them they have each alternative, and each optional field both present and absent."""
    return [example for option in options(schema) for example in _of_option(option, definitions)]


def _of_option(schema, definitions):
    if "$ref" in schema:
        return _examples(definitions[name_in(schema)], definitions)
    if "const" in schema:
        return [schema["const"]]
    if "properties" in schema:
        fields = schema["properties"]
        rows = _side_by_side([_examples(field, definitions) for field in fields.values()])
        full = [dict(zip(fields, row, strict=True)) for row in rows]
        return [*full, {name: full[0][name] for name in schema["required"]}]
    if "prefixItems" in schema:
        return _side_by_side([_examples(each, definitions) for each in schema["prefixItems"]])
    if "items" in schema:
        return [_examples(schema["items"], definitions), []]
    if "additionalProperties" in schema:
        keys = _examples({"type": "string"} | schema.get("propertyNames", {}), definitions)
        values = _examples(schema["additionalProperties"], definitions)
        return [{key: value} for key, value in _side_by_side([keys, values])]
    return [_BY_FORMAT.get(schema.get("format"), _BY_TYPE[schema["type"]])]


def _side_by_side(columns):
    return [[column[row % len(column)] for column in columns] for row in range(max(map(len, columns)))]


def _defaulted(value):
    if isinstance(value, BaseModel):
        for name, inner in value:
            if name not in value.model_fields_set:
                yield type(value).__name__, name
            yield from _defaulted(inner)
    elif isinstance(value, tuple | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _defaulted(inner)
