"""The terms under which an order's contact details are found, and those that a search asks for.

Both sides are folded alike, so case, accents, spaces and punctuation make no difference. Terms are
stored, so a change to how they are made needs a migration that makes them again.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

MAX_TERM_LENGTH = 100
MAX_TERMS_OF_A_DETAIL = 1_000
MAX_WORDS = 8
SHORTEST_PREFIX = 3

# Folding removes both marks, so no word can be mistaken for a marked term.
_INSIDE_A_NAME = "~"
_TRACKING = "#"

# Unicode does not take these letters apart into a plain one and an accent.
_PLAIN = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ð": "d", "đ": "d", "þ": "th", "ł": "l", "ħ": "h", "\u0131": "i"}
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_BETWEEN_WORDS = re.compile(r"[\s,/\-\u2010-\u2015]+")
_IGNORED = re.compile(r"[^\w@]|[_\u02bb\u02bc]")


class Term(NamedTuple):
    text: str
    is_prefix: bool = False

    def is_in(self, terms: set[str]) -> bool:
        return any(each.startswith(self.text) for each in terms) if self.is_prefix else self.text in terms


class Wanted(NamedTuple):
    """It matches if one term of each of the `words` does, or any term for the `whole` text."""

    words: list[list[Term]]
    whole: list[Term]

    def details_matched(self, contact: Mapping[str, Any]) -> list[str]:
        """The names of the details that made this contact a match."""
        details = _terms_by_detail(contact)
        whole = [name for name, terms in details.items() if any(term.is_in(terms) for term in self.whole)]
        asked = [term for word in self.words for term in word]
        return whole or [name for name, terms in details.items() if any(term.is_in(terms) for term in asked)]


def fold(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    return _IGNORED.sub("", plain)[:MAX_TERM_LENGTH]


def terms_of(contact: Mapping[str, Any]) -> set[str]:
    return set().union(*_terms_by_detail(contact).values())


def wanted(typed: str, inside_names: bool = False) -> Wanted:
    """With `inside_names`, `berg` also finds Lindberg."""
    words, whole = _words(typed), fold(typed)
    choices = [
        [
            _term(spelling, mark)
            for spelling in sorted(_spellings(word))
            for mark in (("", _INSIDE_A_NAME) if inside_names else ("",))
        ]
        for word in (words if len(words) <= MAX_WORDS else ())
    ]
    return Wanted(choices, [Term(whole), Term(_TRACKING + whole)] if whole else [])


def _term(word: str, mark: str) -> Term:
    """Order 1002 is not the start of postcode 10021, and one or two letters start too many addresses."""
    return Term(mark + word, is_prefix=len(word) >= SHORTEST_PREFIX and not word.isdigit())


def _terms_by_detail(contact: Mapping[str, Any]) -> dict[str, set[str]]:
    postcode = contact.get("postal_code", "")
    # Several numbers on one shipment have commas between them.
    numbers = (fold(each) for listed in contact.get("tracking", ()) for each in (listed or "").split(","))
    details = {
        "customer_name": _name_terms(contact.get("customer_name", "")),
        "email": [fold(contact.get("email", ""))],
        "postal_code": map(fold, [postcode, *_words(postcode)]),
        "tracking": (_TRACKING + number for number in numbers if number),
    }
    return {name: set(islice(filter(None, terms), MAX_TERMS_OF_A_DETAIL)) for name, terms in details.items()}


def _name_terms(name: str) -> Iterator[str]:
    for word in _words(name):
        plain = fold(word)
        yield from sorted(_spellings(word))
        yield from (plain[:length] for length in range(1, SHORTEST_PREFIX))
        # A Chinese or Japanese name has no spaces, and its given name may be one character.
        shortest = SHORTEST_PREFIX if plain.isascii() else 1
        yield from (_INSIDE_A_NAME + plain[start:] for start in range(1, len(plain) - shortest + 1))


def _words(text: str) -> list[str]:
    """An email address is one word, whatever it holds."""
    parts = (
        each for chunk in text.split() for each in ([chunk] if "@" in chunk else _BETWEEN_WORDS.split(chunk))
    )
    return [part for part in parts if fold(part)]


def _spellings(word: str) -> set[str]:
    """Müller is typed as Muller or as Mueller."""
    return {fold(word), fold(unicodedata.normalize("NFC", word).casefold().translate(_SPELLED_OUT))}
