"""Marks: what shows that two orders are one person's, or that two requests have the same evidence.

A mark is a digest, so that it has one length. It can be guessed, and so is personal data. Marks are stored,
so a change to how they are made needs a migration that makes them again.
"""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

MAX_MARKS_OF_A_CUSTOMER = 100
MAX_LINKED_CUSTOMERS = 100

_STOCK_WORD = re.compile(
    r"yes|no|none|null|true|ok|n|a|an|na|the|is|was|in|to|by|as|of|on|see|above|below|here|attached|enclosed"
    r"|provided|sent|uploaded?|received|customer|chat|e|mail|email|(attachment|photo|picture|image|video|file)s?"
    r"|receipt|evidence"
)
# These say who followed a link, or how the file is delivered.
_INCIDENTAL = re.compile(
    r"(utm_\w+|fbclid|gclid|usp)=.*|(dl|download|raw)=(|0|1|true)|(w|width|height)=\d{1,4}"
)
# A signing scheme is known by these parameters together, since `sig` or `policy` alone may name the file.
_SIGNATURES = (
    ({"x-amz-signature"}, r"x-amz-.*|x-id|response-.*"),
    ({"x-goog-signature"}, r"x-goog-.*|response-.*"),
    ({"sig", "sv"}, r"sig|s[eiprstv]|s[ip][pr]|srt|sk\w+|rsc\w"),
    ({"signature", "key-pair-id"}, r"signature|key-pair-id|expires|policy"),
    (
        {"signature", "expires"},
        r"signature|expires|awsaccesskeyid|googleaccessid|keyname|x-amz-.*|response-.*",
    ),
    ({"sig", "expires"}, r"sig|expires"),
    ({"ex", "is", "hm"}, r"ex|is|hm"),
)


def marks_of(details: Mapping[str, Any]) -> set[str]:
    """Those of any record of personal data: an order's contact details, or a request's words."""
    email = (details.get("email") or "").strip().lower()
    marks = {_mark("person", "link", link) for link in details.get("links", ()) if link.strip()}
    if email:
        marks.add(_mark("person", "email", email))
    return marks | evidence_marks(each["ref"] for each in details.get("evidence", ()))


def evidence_marks(references: Iterable[str]) -> set[str]:
    """A reference of stock words alone, such as "see attached", names no file and has no mark."""
    return {
        _mark("evidence", *_identity(reference.strip()))
        for reference in references
        if not all(map(_STOCK_WORD.fullmatch, re.findall(r"[^\W_]+", reference.lower())))
    }


def _identity(reference: str) -> tuple[object, ...]:
    """Whatever is not known to be harmless is kept, because a query is often all that names the file."""
    try:
        url = urlsplit(reference)
        port = None if url.port in (80, 443) else url.port
    except ValueError:
        return (reference,)
    if url.scheme not in ("http", "https") or not url.hostname:
        return (reference,)
    path = posixpath.normpath("/" + unquote(url.path).lstrip("/"))
    # A single-page app keeps its own path in the fragment.
    fragment = url.fragment if url.fragment.startswith(("/", "!")) else ""
    return url.hostname.removeprefix("www.").rstrip("."), port, path, _naming(url.query), fragment


def _naming(query: str) -> list[tuple[str, str]]:
    pairs = parse_qsl(query, keep_blank_values=True)
    names = {name.lower() for name, _ in pairs}
    signing = [pattern for known_by, pattern in _SIGNATURES if known_by <= names]
    return sorted(
        (name, value)
        for name, value in set(pairs)
        if not _INCIDENTAL.fullmatch(f"{name}={value}".lower())
        and not any(re.fullmatch(pattern, name.lower()) for pattern in signing)
    )


def _mark(kind: str, *parts: object) -> str:
    return f"{kind}:{hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]}"
