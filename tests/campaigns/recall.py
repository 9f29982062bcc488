"""Simulates years with known truth, to see how often the classifier's promised recall holds.

Usage: python -m tests.campaigns.recall [YEARS]

Each year is a new shop with its own pool of requests, each with a known chance that a person refuses it.
The year's cases are drawn from the pool, and so is the future, so true recall is a sum over the pool.
"""

import math
import random
import statistics
import sys
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ledger.autonomy.classifier import training
from ledger.autonomy.classifier.validation import validate
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.scoring import Profile
from ledger.domain.streams.autonomy import ModelTrained

POLICY = parse_policy("""
limits.USD = {auto = "50.00", always_review = "500.00"}
reasons.damaged.position = "hotl"
reasons.wrong_item.position = "hotl"
classifier.review_share = 0.3
""")
LIMIT, BAND = 5_000, {"USD": 30_000}
START, YEAR = datetime(2026, 1, 1, tzinfo=UTC), timedelta(days=365)
POOL, AUDIT_RATE = 3_000, 0.2
PRODUCTS = {"home": 0.0, "toys": -0.5, "electronics": 1.0}


class Year(NamedTuple):
    """The figures are true ones, for the band, and mean something only if the gate `opened`."""

    had_model: bool
    opened: bool
    recall: float
    accuracy: float
    cleared: float


def request(rng, clarity):
    """A profile and its chance of refusal, which is not of the form that the model fits."""
    amount, days = int(math.exp(rng.uniform(math.log(1_000), math.log(45_000)))), rng.randrange(30)
    evidence, strikes, recent = rng.random() < 0.75, rng.choice((0, 0, 0, 0, 1, 2)), rng.choice((0, 0, 1, 2))
    reason, product = rng.choice(list(POLICY.reasons)), rng.choice(list(PRODUCTS))
    total = amount * rng.choice((1, 2, 4))
    signs = 2 * (not evidence) + 1.2 * strikes + (days > 20) * (1 + recent) + amount / 30_000
    log_odds = -1.5 + clarity * (signs + PRODUCTS[product] - 3) + rng.gauss(0, 0.7)
    profile = Profile(
        reason, product, "USD", amount, amount, total, 1, int(evidence), days + 3, days, recent, strikes
    )
    return profile, 1 / (1 + math.exp(-log_odds))


def history(rng, pool, count, had_model):
    """With `had_model`, a cruder one clears the band's requests that have evidence and no strikes."""
    share, name = float(POLICY.classifier.review_share), rng.getrandbits(64)
    for number, (profile, risk) in enumerate(rng.choices(pool, k=count)):
        audit = AUDIT_RATE * (rng.random() < AUDIT_RATE)
        if profile.amount <= LIMIT:
            handling = "auto", "", None, audit
        elif not (had_model and profile.amount <= BAND["USD"] and profile.evidence and not profile.strikes):
            handling = "review", "over_auto_limit", None, 1.0
        elif rng.random() < share:
            handling = "review", "over_auto_limit", "held_back", share
        else:
            handling = "auto", "", "cleared", audit
        agreed = rng.random() >= risk if handling[-1] else None
        identity = f"{name}-{number}", "order", f"customer-{number}", START + YEAR * number / count
        yield DecisionOutcome(*identity, *handling, agreed, False, False, False, *profile)


def simulate(seed):
    rng, had_model = random.Random(seed), seed % 2 == 1
    clarity = rng.uniform(0.5, 2)
    pool = [request(rng, clarity) for _ in range(POOL)]
    cases = list(history(rng, pool, rng.randrange(4_000, 16_000), had_model))
    trained = ModelTrained(at=START + YEAR, model_version=1, **training.train(cases)._asdict())
    trial = validate(POLICY, trained, BAND, cases, START + YEAR)
    found = trial.validation
    future = [(p, risk) for p, risk in pool if LIMIT < p.amount <= BAND["USD"]]
    cleared = [
        risk for p, risk in future if p[:3] in found.segments and trained.model.score(p) < found.threshold
    ]
    return Year(
        had_model,
        opened=trial.refusal is None,
        recall=1 - sum(cleared) / sum(risk for _, risk in future),
        accuracy=1 - sum(cleared) / max(len(cleared), 1),
        cleared=len(cleared) / len(future),
    )


def describe(title, years):
    recall, accuracy = POLICY.classifier.recall, POLICY.autonomy.accuracy
    opened = [year for year in years if year.opened]
    lines = [f"{title}: the gate opened in {len(opened)} of {len(years)}."]
    if opened:
        kept = sum(year.recall >= recall for year in opened)
        lines += [
            f"True recall was at least {recall:.0%} in {kept} of those ({kept / len(opened):.1%}).",
            f"No promise of recall was broken in {1 - (len(opened) - kept) / len(years):.1%} of all.",
            f"Lowest true recall: {min(year.recall for year in opened):.1%}.",
            f"True accuracy was at least {accuracy:.0%} in {sum(y.accuracy >= accuracy for y in opened)}.",
            f"Median share of the band cleared: {statistics.median(year.cleared for year in opened):.1%}.",
        ]
    return "\n  ".join(lines)


def main(count=200):
    years = [simulate(seed) for seed in range(count)]
    print(f"The stated confidence is {POLICY.autonomy.confidence:.0%}.")
    print(describe("All years", years))
    print(describe("With no earlier model", [year for year in years if not year.had_model]))
    print(describe("With an earlier model active", [year for year in years if year.had_model]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
