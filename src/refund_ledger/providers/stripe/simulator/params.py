"""Stripe's form encoding, one level deep: `amount=5&metadata[leg]=7&expand[]=latest_charge`."""

import re
from urllib.parse import parse_qsl

from .wire import Refused

_FIELD = re.compile(r"([^\[\]]+)(?:\[([^\[\]]*)\])?")
_INTEGER = re.compile(r"-?[0-9]{1,18}")


class Params:
    def __init__(self, form: str) -> None:
        self.values: dict[str, str | dict[str, str]] = {}
        for field, value in parse_qsl(form, keep_blank_values=True):
            match = _FIELD.fullmatch(field)
            if match is None:
                raise Refused(f"Malformed parameter name: {field}", param=field)
            name, member = match.groups()
            if member is None:
                self.values[name] = value
                continue
            members = self.values.setdefault(name, {})
            if isinstance(members, str):
                raise Refused(f"{name} was given both with and without brackets.", param=name)
            members[member or str(len(members))] = value

    def allow_only(self, *names: str) -> None:
        for name in self.values:
            if name not in names:
                raise Refused(f"Received unknown parameter: {name}", code="parameter_unknown", param=name)

    def text(self, name: str) -> str | None:
        value = self.values.get(name)
        if isinstance(value, dict):
            raise Refused(f"{name} takes a single value.", param=name)
        if value == "":
            raise Refused(f"{name} cannot be empty.", code="parameter_invalid_empty", param=name)
        return value

    def integer(self, name: str) -> int | None:
        value = self.text(name)
        return None if value is None else as_integer(value, name)

    def members(self, name: str) -> dict[str, str]:
        """The entries of a map, or of a list keyed by position."""
        value = self.values.get(name) or {}
        if isinstance(value, str):
            raise Refused(f"{name} takes values in brackets.", param=name)
        return value


def as_integer(value: str, param: str) -> int:
    if not _INTEGER.fullmatch(value):
        raise Refused(f"Invalid integer: {value}", code="parameter_invalid_integer", param=param)
    return int(value)
