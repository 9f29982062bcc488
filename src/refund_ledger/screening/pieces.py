"""Cutting a text up, because one alarming sentence is lost in the vector of a long message."""

import re
from collections.abc import Iterator

from refund_ledger.screening.encoder import Encoder, Tokens

# What one text may cost the encoder. It is several hundred words.
MAX_TOKENS = 1_500
# Few examples are longer, and the head raises false alarms on lengths that it has not seen.
_LONGEST_PIECE, _WINDOW = 48, 32
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n")


def pieces_of(text: str, encoder: Encoder) -> list[Tokens]:
    """The whole text if it is short, and then each sentence."""
    whole = encoder.tokens(text)
    sentences = [encoder.tokens(part) for part in _SENTENCE_END.split(text) if part.strip()]
    pieces = [whole] if len(whole) <= _LONGEST_PIECE else []
    return list(dict.fromkeys(pieces + [window for each in sentences for window in _windows(each)]))


def affordable(pieces: list[Tokens]) -> list[Tokens]:
    """As many as `MAX_TOKENS` allows, from both ends inwards."""
    kept, spent = [], 0
    for index in sorted(range(len(pieces)), key=lambda index: min(index, len(pieces) - 1 - index)):
        if (spent := spent + len(pieces[index])) > MAX_TOKENS:
            break
        kept.append(pieces[index])
    return kept


def _windows(sentence: Tokens) -> Iterator[Tokens]:
    """They overlap by half, so that no phrase is only ever seen cut in two."""
    if len(sentence) <= _LONGEST_PIECE:
        yield sentence
        return
    opening, *words, closing = sentence
    for start in range(0, len(words) - _WINDOW // 2, _WINDOW // 2):
        yield (opening, *words[start : start + _WINDOW], closing)
