"""Fitting a head by ridge regression, with thresholds that are chosen by cross-validation."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ledger.domain.common.errors import BadInput
from refund_ledger.screening import examples
from refund_ledger.screening.encoder import (
    DEFAULT_ENCODER,
    MAX_POSITIONS,
    Encoder,
    Tokens,
    Vectors,
    open_encoder,
)
from refund_ledger.screening.examples import CLAIMS, SIGNALS, Example, Kind
from refund_ledger.screening.head import Head, Linear, Scores, Thresholds, alarm
from refund_ledger.screening.pieces import pieces_of

FOLDS = 10
PENALTY = 0.8
# Safety has a threshold of its own, which may use this share of the false alarms.
SAFETY_SHARE = 0.2
REPLY_FALSE_ALARMS = 0.05


class Result(NamedTuple):
    """A text with a label is missed if nothing at all is found in it."""

    examples: str
    missed: int
    labelled: int
    false_alarms: int
    ordinary: int

    def __str__(self) -> str:
        alarms = f", with false alarms on {self.false_alarms} of {self.ordinary}" if self.ordinary else ""
        return f"  {self.examples}: missed {self.missed} of {self.labelled}{alarms}"


def train(
    own: Sequence[Example], encoder_name: str | None, cache: Path, false_alarms: float
) -> tuple[Head, list[Result]]:
    """Where a shop labels a built-in text, its label wins."""
    name = encoder_name or DEFAULT_ENCODER
    encoder = open_encoder(name)
    every = sorted(
        {(each.kind, each.text.casefold()): each for each in (*examples.built_in(), *own)}.values()
    )
    pieces = {each: _whole_and_pieces(each.text, encoder) for each in every}
    known = _vectors(encoder, {piece for each in pieces.values() for piece in each}, cache)
    vectors = {each: np.stack([known[piece] for piece in pieces[each]]) for each in every}
    found: dict[Example, tuple[str, ...]] = {}

    def fit(kind: Kind, labels: tuple[str, ...], share: float) -> Linear:
        chosen = {each: rows for each, rows in vectors.items() if each.kind == kind}
        scores = _cross_validated(chosen, labels)
        thresholds = _thresholds([rows for each, rows in scores.items() if not each.labels], labels, share)
        found.update({each: thresholds.passed(labels, rows) for each, rows in scores.items()})
        return Linear(
            labels=labels, thresholds=thresholds, weights=_ridge(chosen, labels).T.round(7).tolist()
        )

    head = Head(
        encoder=name,
        encoder_digest=encoder.digest,
        examples_digest=examples.digest(every),
        messages=fit("messages", SIGNALS, false_alarms),
        replies=fit("replies", CLAIMS, REPLY_FALSE_ALARMS),
    )
    return head, list(_results(found, set(own)))


def _whole_and_pieces(text: str, encoder: Encoder) -> list[Tokens]:
    whole = encoder.tokens(text)
    whole = (*whole[:-1][: MAX_POSITIONS - 1], whole[-1])
    return list(dict.fromkeys([whole, *pieces_of(text, encoder)]))


def _ridge(vectors: dict[Example, Vectors], labels: tuple[str, ...]) -> Scores:
    """Each piece of an ordinary text is ordinary. Of a labelled text, only the whole is known to be so."""
    rows, wanted = [], []
    for example, pieces in vectors.items():
        taught = list(pieces[:1] if example.labels else pieces)
        rows += taught
        wanted += [[*(label in example.labels for label in labels), bool(example.labels)]] * len(taught)
    x, y = np.array(rows, dtype=float), np.array(wanted, dtype=float)
    scale = (x.std(axis=0) + 1e-6) * math.sqrt(x.shape[1])
    z, y_centred = (x - x.mean(axis=0)) / scale, y - y.mean(axis=0)
    weights = np.linalg.solve(z.T @ z + PENALTY * np.eye(z.shape[1]), z.T @ y_centred) / scale[:, None]
    return np.vstack([weights, y.mean(axis=0) - x.mean(axis=0) @ weights])


def _cross_validated(vectors: dict[Example, Vectors], labels: tuple[str, ...]) -> dict[Example, Scores]:
    shuffled = sorted(vectors, key=lambda each: examples.digest([each]))
    scores: dict[Example, Scores] = {}
    for fold in range(FOLDS):
        held = set(shuffled[fold::FOLDS])
        weights = _ridge({each: rows for each, rows in vectors.items() if each not in held}, labels)
        scores |= {each: vectors[each] @ weights[:-1] + weights[-1] for each in held}
    return scores


def _thresholds(ordinary: list[Scores], labels: tuple[str, ...], false_alarms: float) -> Thresholds:
    """The lowest that keep the false alarms within their share."""
    allowed, own = int(false_alarms * len(ordinary)), {}
    if "safety" in labels:
        column, spent = labels.index("safety"), int(SAFETY_SHARE * allowed)
        ordinary = sorted(ordinary, key=lambda scores: -scores[:, column].max())[spent:]
        allowed, own = allowed - spent, {"safety": float(ordinary[0][:, column].max())}
    alarms = sorted((float(alarm(scores).max()) for scores in ordinary), reverse=True)
    return Thresholds(alarm=alarms[allowed], own=own)


def _results(found: dict[Example, tuple[str, ...]], own: set[Example]) -> Iterator[Result]:
    messages = [each for each in found if each.kind == "messages"]
    replies = [each for each in found if each.kind == "replies"]
    groups = {
        "Your messages": [each for each in messages if each in own],
        "Your replies": [each for each in replies if each in own],
        "All messages": messages,
        **{signal: [each for each in messages if signal in each.labels] for signal in SIGNALS},
        "All replies": replies,
    }
    for name, group in groups.items():
        labelled = [bool(found[each]) for each in group if each.labels]
        ordinary = [bool(found[each]) for each in group if not each.labels]
        if group:
            yield Result(name, labelled.count(False), len(labelled), ordinary.count(True), len(ordinary))


def _vectors(encoder: Encoder, pieces: set[Tokens], cache: Path) -> dict[Tokens, Vectors]:
    """The cache keeps the last run's vectors, under digests and without the words."""
    path = cache / f"screening-vectors-{encoder.digest[:12]}.npz"
    keys = {piece: hashlib.sha256(repr(piece).encode()).hexdigest() for piece in pieces}
    try:
        known: dict[str, Vectors] = {}
        if path.exists():
            with np.load(path) as saved:
                known = dict(zip(saved["keys"], saved["vectors"], strict=True))
        if new := [piece for piece, key in keys.items() if key not in known]:
            known.update(zip((keys[piece] for piece in new), encoder.encode(new), strict=True))
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_suffix(".partial.npz")
        np.savez(draft, keys=list(keys.values()), vectors=[known[key] for key in keys.values()])
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    return {piece: known[key] for piece, key in keys.items()}
