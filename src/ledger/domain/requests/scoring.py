"""The escalation classifier as data, and how it scores a case. Training lives in `ledger.autonomy`."""

import math
from typing import Literal, NamedTuple

from ledger.domain.common.values import Value

MAIN_FACTORS = 3

# `shadow` and `none` change nothing. `held_back` would have been cleared, and was drawn for review.
Effect = Literal["shadow", "none", "cleared", "held_back", "doubted"]


class Profile(NamedTuple):
    """A case as it was at its decision. Scoring and training both start from this, so they cannot differ."""

    reason: str
    product: str
    currency: str
    amount: int
    cumulative: int  # with the order's earlier refunds
    order_total: int
    units: int
    evidence: int
    days_since_purchase: int
    days_in_window: int
    recent_auto_refunds: int
    strikes: int


def features(profile: Profile) -> dict[str, float]:
    """The agent's confidence and words are left out: a customer can talk it into any of them."""
    return {
        "amount": math.log1p(profile.amount),
        "share of the order": profile.amount / max(profile.order_total, profile.amount, 1),
        "earlier refunds on the order": float(profile.cumulative > profile.amount),
        "units": math.log1p(profile.units),
        "evidence given": float(profile.evidence > 0),
        "days since purchase": math.log1p(max(profile.days_since_purchase, 0)),
        "days since delivery": math.log1p(max(profile.days_in_window, 0)),
        "recent auto refunds": math.log1p(profile.recent_auto_refunds),
        "strikes": math.log1p(profile.strikes),
        f"reason {profile.reason}": 1.0,
        f"product {profile.product}": 1.0,
        f"currency {profile.currency}": 1.0,
    }


class Term(Value):
    """One feature's part in the log-odds is `weight` times its distance from `mean`."""

    mean: float
    weight: float


class Factor(Value):
    """A positive `push` is towards escalating."""

    name: str
    push: float


class Model(Value):
    """A logistic regression. A feature that a case lacks counts as 0."""

    intercept: float
    terms: dict[str, Term]

    def score(self, profile: Profile) -> float:
        """The estimated chance that a person would refuse or cut this refund."""
        log_odds = self.intercept + sum(self._pushes(features(profile)).values())
        return 1 / (1 + math.exp(-max(log_odds, -700)))

    def main_factors(self, profile: Profile) -> tuple[Factor, ...]:
        present = features(profile)
        pushes = [(name, push) for name, push in self._pushes(present).items() if name in present]
        strongest = sorted(pushes, key=lambda pair: -abs(pair[1]))[:MAIN_FACTORS]
        return tuple(Factor(name=name, push=round(push, 3)) for name, push in strongest)

    def _pushes(self, values: dict[str, float]) -> dict[str, float]:
        return {name: term.weight * (values.get(name, 0) - term.mean) for name, term in self.terms.items()}


class Score(Value):
    """`chance` is that of a person seeing the case, where the classifier made it less than certain."""

    version: int
    value: float
    factors: tuple[Factor, ...]
    effect: Effect
    chance: float | None = None
