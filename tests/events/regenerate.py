"""Brings the events' schemas and their reference page up to date, unless old data would not be read.

Usage: make event-schemas
"""

import sys

from ledger.store.mapper import UPCASTERS
from tests.events import reference, schemas
from tests.events.comparison import Comparison
from tests.events.upcasting import why_not_covered


class Unreadable(Exception):
    def __init__(self, problems):
        advice = "Undo the change, or add an upcaster to UPCASTERS in ledger/store/mapper.py."
        super().__init__("\n".join(["Stored events would not be read as they were:", *problems, advice]))


def successor(old, streams, upcasters):
    """The schemas that follow `old`, for these events. Raises `Unreadable`."""
    new = schemas.describe(streams, upcasters)
    kinds = {name: kind for names in streams.values() for name, kind in names.items()}
    problems = [f"{name}: its upcaster was removed" for name in old["x-upcast"] if name not in upcasters]
    for stream, names in old["x-streams"].items():
        for name in names:
            if name not in new["x-streams"].get(stream, ()):
                problems.append(f"{name}: was removed from {stream} streams, or renamed. Retire it instead")
                continue
            comparison = Comparison(old, new, name)
            if breaks := comparison.breaks:
                why_not = "it has no upcaster"
                if name in upcasters:
                    why_not = why_not_covered(upcasters[name], kinds[name], old, breaks)
                if why_not:
                    problems.append(f"{name}: {'; '.join(map(str, breaks))}; {why_not}")
            for model, lacking in comparison.lacking.items():
                definition = new["$defs"][model]
                definition["required"] = [field for field in definition["required"] if field not in lacking]
    if problems:
        raise Unreadable(problems)
    return new


def main():
    try:
        document = successor(schemas.read(), schemas.READABLE, UPCASTERS)
    except Unreadable as error:
        sys.exit(f"{error}\nNothing was written.")
    schemas.SCHEMA_FILE.write_text(schemas.as_text(document), encoding="utf-8")
    reference.PAGE.write_text(reference.page(document), encoding="utf-8")


if __name__ == "__main__":
    main()
