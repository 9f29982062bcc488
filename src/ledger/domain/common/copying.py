"""Copying a frozen dataclass, which replay does for nearly every event.

With `dataclasses.replace` in its place, `verify` takes about 30% more CPU.
"""

from typing import TYPE_CHECKING

__all__ = ["replace"]

if TYPE_CHECKING:
    from dataclasses import replace
else:

    def replace(old, /, **changes):
        """`dataclasses.replace` without the cost of running `__init__`. Cached values are left behind."""
        new, fields = object.__new__(type(old)), old.__dataclass_fields__
        values = old.__dict__ | changes
        if len(values) > len(fields):
            values = {name: values[name] for name in fields}
        object.__setattr__(new, "__dict__", values)
        return new
