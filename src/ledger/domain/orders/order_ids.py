"""Which order someone means by `#1001` or `Order 1001`."""

import re
from collections.abc import Callable

_LABEL = re.compile(r"^order(?=[\s:#])\s*(?:(?:number|no|nr|id)\b\.?)?[\s:]*", re.IGNORECASE)


def spellings(typed: str) -> list[str]:
    """The ids that this could be, from exactly what was typed to the bare number."""
    unlabelled = _LABEL.sub("", typed.strip())
    bare = unlabelled.removeprefix("#").strip()
    return list(dict.fromkeys([typed, *filter(None, (unlabelled, bare))]))


def order_meant(typed: str, exists: Callable[[str], bool]) -> str:
    """The first spelling that is an order's id, or else the barest. A plain id costs no look-up."""
    *dressed, bare = spellings(typed)
    return next(filter(exists, dressed), bare)
