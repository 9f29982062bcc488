"""Matching a policy's phrases in people's words. A heuristic: a match only ever adds caution."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[^\W_]+")
_GAP = r"(?: \w+){0,3}"


def find(text_words: str, phrases: tuple[str, ...]) -> re.Match[str] | None:
    """Phrases match whole words. `allerg*` has any ending, and a lone `*` is up to three words."""
    return _pattern(phrases).search(text_words)


def words(text: str) -> str:
    """Lower case, with one space around each word."""
    return f" {' '.join(_WORD.findall(_undisguised(text)))} "


def _undisguised(text: str) -> str:
    """Without accents, apostrophes, invisible characters and full-width forms."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    return "".join(c for c in letters if unicodedata.category(c) not in ("Cf", "Mn") and c not in "'\u2019")


@lru_cache(maxsize=256)
def _pattern(phrases: tuple[str, ...]) -> re.Pattern[str]:
    alternatives = [_regex(phrase) for phrase in phrases if words(phrase).strip()]
    return re.compile(f"(?:{'|'.join(alternatives) or '(?!)'}) ")


def _regex(phrase: str) -> str:
    steps = re.findall(rf"{_WORD.pattern}\*?|\*", _undisguised(phrase))
    return "".join(_GAP if step == "*" else " " + step.replace("*", r"\w*") for step in steps)
