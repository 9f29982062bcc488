"""Whether today's schema of an event reads everything that an earlier one allowed."""

from collections import defaultdict
from typing import NamedTuple

from tests.events.schemas import name_in, options

# Any other keyword, such as `format`, restricts a value, so it may be dropped and not added or changed.
_NOT_LIMITS = {
    "type",
    "default",
    "description",
    "items",
    "prefixItems",
    "additionalProperties",
    "propertyNames",
}
_ANYTHING = {}


class Break(NamedTuple):
    model: str
    field: str
    how: str

    def __str__(self):
        return f"{self.model}.{self.field} {self.how}"


DEFAULT_CHANGED = "has a new default, and old data may lack the field"


class Comparison:
    """It follows references, so a model inside an event may be renamed."""

    def __init__(self, old, new, event):
        self._old, self._new, self._seen = old["$defs"], new["$defs"], set()
        self.breaks = []
        self.lacking = defaultdict(set)  # by model, the fields that old data may not have
        self._compare_models(event, event)

    def _compare_models(self, old_name, name):
        if (old_name, name) in self._seen:
            return
        self._seen.add((old_name, name))
        old, fields = self._old[old_name], self._new[name]["properties"]
        for field, was in old["properties"].items():
            if field not in fields:
                self.breaks.append(Break(name, field, "was removed or renamed"))
            elif not self._reads(was, fields[field]):
                self.breaks.append(Break(name, field, "no longer takes every value that it did"))
        for field, now in fields.items():
            if field in old["required"]:
                continue
            if "default" not in now:
                self.breaks.append(Break(name, field, "is required, and old data may lack it"))
            elif old["properties"].get(field, now).get("default") != now["default"]:
                self.breaks.append(Break(name, field, DEFAULT_CHANGED))
            self._note_lacking(name, field)

    def _note_lacking(self, name, field):
        schema = self._new[name]["properties"][field]
        if "default" not in schema:
            return
        self.lacking[name].add(field)
        if schema["default"] == {}:  # Data that lacks a whole model relies on each default in it.
            for inner in (name_in(option) for option in options(schema) if "$ref" in option):
                for inner_field in self._new[inner]["properties"]:
                    self._note_lacking(inner, inner_field)

    def _reads(self, old, new):
        return all(any(self._reads_option(was, now) for now in options(new)) for was in options(old))

    def _reads_option(self, old, new):
        if new.keys() <= {"default", "description"}:
            return True
        old_name, name = (name_in(each) if "$ref" in each else None for each in (old, new))
        old, new = self._old.get(old_name, old), self._new.get(name, new)
        if "properties" in old or "properties" in new:
            if are_models := "properties" in old and "properties" in new:
                self._compare_models(old_name, name)
            return are_models
        if old.get("type") != new.get("type") and (old.get("type"), new.get("type")) != ("integer", "number"):
            return False
        keeps_limits = all(old.get(keyword) == new[keyword] for keyword in new.keys() - _NOT_LIMITS)
        return keeps_limits and all(self._reads(was, now) for was, now in _contents(old, new))


def _contents(old, new):
    """The old and the new schema of whatever is inside a list or a map."""
    if new.get("type") == "object":
        keys = [{"type": "string"} | each.get("propertyNames", {}) for each in (old, new)]
        values = [each["additionalProperties"] for each in (old, new)]
        return [keys, [_ANYTHING if each is True else each for each in values]]
    if "prefixItems" in new:
        return zip(old["prefixItems"], new["prefixItems"], strict=True)
    if "items" in new:
        return [(was, new["items"]) for was in old.get("prefixItems") or [old["items"]]]
    return []
