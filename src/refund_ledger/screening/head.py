"""The linear head, which turns an encoder's vectors into labels. Its file is JSON, and holds no code."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, model_validator

from refund_ledger.screening.encoder import Vectors
from refund_ledger.screening.examples import CLAIMS, SIGNALS

Scores = NDArray[np.float64]

_LIKELY = 0.5


def alarm(scores: Scores) -> Scores:
    """Whether anything is the matter is learnt from every example, so it counts for more than what is."""
    return np.asarray(scores[:, -1] + scores[:, :-1].max(axis=1) / 2)


class Thresholds(BaseModel):
    """A label in `own` is also raised by its own score, whatever the alarm says."""

    alarm: FiniteFloat
    own: dict[str, FiniteFloat]

    def passed(self, labels: tuple[str, ...], scores: Scores) -> tuple[str, ...]:
        """`scores` has a row for each piece of one text. The strongest label comes first."""
        alarming = scores[alarm(scores) > self.alarm, :-1]
        found = {*alarming.argmax(axis=1), *np.nonzero(alarming > _LIKELY)[1]}
        highest = scores.max(axis=0)
        found |= {index for index, label in enumerate(labels) if highest[index] > self.own.get(label, np.inf)}
        return tuple(labels[index] for index in sorted(found, key=lambda index: -highest[index]))


class Linear(BaseModel):
    """`weights` has a row for each label, and a last one for any label at all. A row ends with its bias."""

    labels: tuple[str, ...]
    thresholds: Thresholds
    weights: list[list[FiniteFloat]]

    @model_validator(mode="after")
    def _is_a_matrix(self) -> Self:
        if len(self.weights) != len(self.labels) + 1 or len(set(map(len, self.weights))) != 1:
            raise ValueError("the weights do not fit the labels")
        return self

    @cached_property
    def matrix(self) -> Scores:
        return np.array(self.weights).T

    def read(self, vectors: Vectors) -> tuple[str, ...]:
        scores = vectors @ self.matrix[:-1] + self.matrix[-1]
        # No threshold is passed by a NaN, so a broken encoder would seem to find nothing.
        if not np.isfinite(scores).all():
            raise ArithmeticError("a score is not a number")
        return self.thresholds.passed(self.labels, scores)


class Head(BaseModel):
    encoder: str
    encoder_digest: str
    examples_digest: str
    messages: Linear
    replies: Linear

    @model_validator(mode="after")
    def _has_known_labels(self) -> Self:
        for linear, known in ((self.messages, SIGNALS), (self.replies, CLAIMS)):
            if not linear.labels or not set(linear.labels) <= set(known):
                raise ValueError(f"its labels should be among {', '.join(known)}")
        return self
