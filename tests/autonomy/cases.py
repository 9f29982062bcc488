"""Observations and administrations for the tables of evidence and alarms."""

from datetime import timedelta
from functools import reduce
from itertools import count

from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams import administration
from ledger.domain.streams.autonomy import CategoryDemoted, CategoryReinstated
from tests.autonomy.shops import START, administration_of

NOW = START + timedelta(days=365)
MUGS = Segment("damaged", "mugs", "USD")
_numbers = count()


def shop(*events, position="hotl", limits="always_review = 500", more=""):
    source = f'[limits.USD]\nauto = 50\n{limits}\n[reasons.damaged]\nposition = "{position}"\n{more}'
    return reduce(administration.evolve, events, administration_of(source))


def ago(days):
    return NOW - timedelta(days=days)


def demoted(days, segment=MUGS):
    return CategoryDemoted(at=ago(days), segment=segment, cause="staff", detail="")


def reinstated(days, segment=MUGS):
    return CategoryReinstated(at=ago(days), segment=segment, proofs=(), by="ada")


def refunds(number, days, **fields):
    """Auto refunds of $20 that no audit drew, each for another customer."""
    decision = ago(days), "auto", "", None, 0.0, None, False, False, False
    profile = *MUGS, 2_000, 2_000, 4_000, 1, 1, 5, 30, 0, 0
    names = (str(next(_numbers)) for _ in range(number))
    return [DecisionOutcome(name, name, name, *decision, *profile)._replace(**fields) for name in names]


def audited(number, days=40, **fields):
    return refunds(number, days, **{"chance": 0.2, "agreed": True} | fields)


def reviewed(number, days=40, **fields):
    return audited(number, days, **{"tier": "review", "checks": "review_required", "chance": 1.0} | fields)


def weekly(number, weeks, **fields):
    return [case for week in weeks for case in refunds(number, 7 * week + 1, **fields)]
