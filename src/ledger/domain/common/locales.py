"""Locale tags as shops write them: de-AT, de_AT, de_AT.UTF-8 or de_DE_formal."""

import re
from contextlib import suppress
from functools import lru_cache

from babel import Locale, UnknownLocaleError


def fallbacks(tag: str | None) -> list[str]:
    """For de_AT, de-at and then de. Something that is no tag has none."""
    found = re.match(r"[a-z]{2,3}(?:[-_][a-z0-9]{1,8}){0,4}\b", (tag or "").strip().lower())
    parts = re.split("[-_]", found[0]) if found else []
    return ["-".join(parts[:length]) for length in range(len(parts), 0, -1)]


@lru_cache(maxsize=1_024)
def known_locale(tag: str | None) -> Locale | None:
    """The nearest one that Babel has."""
    for candidate in fallbacks(tag):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(candidate, sep="-")
    return None
