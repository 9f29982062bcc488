"""Page's CUSUM on what people refuse. Rejections and failed audits come weeks before any chargeback."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from ledger.autonomy.histories import History
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment

WATCHED = timedelta(days=21)  # The weeks before these are the baseline.
RISE = 0.12  # It is quickest to see a share of wrong cases that has risen by this much.
LEAST_BASELINE = 0.005
MOST_BASELINE = 0.8
LEAST_CUSTOMERS = 3
# With no baseline, audits are held to the policy's target, and reviews are left out: no target binds them.
CASES_FOR_A_BASELINE = 50
# A test that restarts has a false alarm about once in exp(threshold) / 0.04 cases.
LEAST_THRESHOLD = 5.0
THRESHOLD_PER_YEARLY_CASE = 0.6
SUSPICION = 1.5


class Run(NamedTuple):
    """A category's worst stretch of cases. It `is_suspicious` while a wrong one is not yet outweighed."""

    cases: int
    wrong: int
    expected: float
    is_alarming: bool
    is_suspicious: bool


def worst_runs(histories: Mapping[Segment, History], now: datetime, tolerated: float) -> dict[Segment, Run]:
    since = now - WATCHED
    earlier = {segment: _count(history.judged, since) for segment, history in histories.items()}
    shop = sum(earlier.values(), Counter())
    return {
        segment: _worst_run(history, since, _baselines(earlier[segment], shop, tolerated))
        for segment, history in histories.items()
    }


def _count(cases: Iterable[DecisionOutcome], until: datetime) -> Counter[tuple[str, bool]]:
    return Counter((case.tier, not case.agreed) for case in cases if case.proposed_at < until)


def _baselines(
    own: Counter[tuple[str, bool]], shop: Counter[tuple[str, bool]], tolerated: float
) -> dict[str, float]:
    """Audits and reviews each have their own. Few cases can look good by luck, so the shop's is the least."""
    baselines = {"auto": tolerated}
    for tier in ("auto", "review"):
        if (cases := shop[tier, True] + shop[tier, False]) >= CASES_FOR_A_BASELINE:
            own_rate = own[tier, True] / (own[tier, True] + own[tier, False] + 10)
            # A standard deviation above the count, because a baseline that is low by luck demotes falsely.
            refused = shop[tier, True] + 1 + math.sqrt(shop[tier, True])
            baselines[tier] = max(own_rate, refused / cases)
    return {tier: min(max(rate, LEAST_BASELINE), MOST_BASELINE) for tier, rate in baselines.items()}


def _worst_run(history: History, since: datetime, baselines: Mapping[str, float]) -> Run:
    yearly = len(history.judged) * 52 / len(history.weeks)
    threshold = max(LEAST_THRESHOLD, math.log(1 + yearly * THRESHOLD_PER_YEARLY_CASE))
    score = peak = expected = 0.0
    cases = wrong = 0
    worst, refused = (0, 0, 0.0), set()
    for case in history.judged:
        if case.proposed_at < since or case.tier not in baselines or case.customer_id in refused:
            continue
        usual = baselines[case.tier]
        cases, expected = cases + 1, expected + usual
        if case.agreed:
            score += math.log1p(-RISE / (1 - usual))
        else:
            score, wrong = score + math.log1p(RISE / usual), wrong + 1
            refused.add(case.customer_id)
        if score <= 0:
            score, cases, wrong, expected = 0.0, 0, 0, 0.0
        elif score > peak and wrong >= LEAST_CUSTOMERS:
            peak, worst = score, (cases, wrong, expected)
    return Run(*worst, is_alarming=peak >= threshold, is_suspicious=score >= SUSPICION)
