"""What takes a category's autonomy away: people who refuse more, bad outcomes, and riskier requests."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from operator import itemgetter

from ledger.autonomy.bounds import chance_of_at_least
from ledger.autonomy.histories import TRAITS, WEEKS, History, Traits, Week
from ledger.autonomy.rejections import LEAST_CUSTOMERS, WATCHED, Run, worst_runs
from ledger.autonomy.volume import MIN_REFERENCE_WEEKS
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import AutonomyRules
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import CategoryDemoted, Cause

# In weeks ago. A chargeback comes weeks after its refund, so each past week is also tested alone.
_SPANS = (*(slice(week, week + 1) for week in range(WEEKS)), slice(0, 4), slice(0, WEEKS))
_RECENT_WEEKS = (1, 4)
LEAST_FOR_DRIFT = 5

Alarm = tuple[Cause, str]


def raise_alarms(
    admin: Administration, histories: Mapping[Segment, History], now: datetime
) -> list[CategoryDemoted]:
    rules, demotions = admin.policy.autonomy, []
    runs = worst_runs(histories, now, float(1 - rules.accuracy))
    for segment, history in histories.items():
        if _has_autonomy_to_lose(admin, segment, history.weeks):
            alarms = [*_bad_outcomes(history.weeks, rules), *_refusals(runs[segment])]
            for cause, detail in [*alarms, *_drift(history.weeks, rules)][:1]:
                demotions.append(CategoryDemoted(at=now, segment=segment, cause=cause, detail=detail))
    return demotions


def _has_autonomy_to_lose(admin: Administration, segment: Segment, weeks: Sequence[Week]) -> bool:
    level = level_of(admin.policy, segment)
    if level is None or segment in admin.autonomy.demoted:
        return False
    return level.position in ("hotl", "autonomous") or any(week.auto_refunds for week in weeks)


def _refusals(run: Run) -> Iterator[Alarm]:
    if run.is_alarming:
        found = f"people refused or judged wrong {run.wrong} of {run.cases} in a row"
        yield (
            "disagreement",
            f"In the last {WATCHED.days} days, {found}, where {run.expected:.1f} would be usual.",
        )


def _bad_outcomes(weeks: Sequence[Week], rules: AutonomyRules) -> Iterator[Alarm]:
    tolerances: tuple[tuple[Cause, str, float], ...] = (
        ("chargeback", "auto_refunds", float(rules.max_chargeback_rate)),
        ("complaint", "auto_refunds", float(rules.max_complaint_rate)),
        ("reversal", "auto_refunds", float(rules.max_reversal_rate)),
        ("disagreement", "audits", float(1 - rules.accuracy)),
    )
    for cause, among, rate in tolerances:
        troubled = [week.troubled.get(cause, set()) for week in weeks]
        if sum(map(len, troubled)) < LEAST_CUSTOMERS:
            continue
        for span in _SPANS:
            bad, cases = len(set().union(*troubled[span])), sum(getattr(week, among) for week in weeks[span])
            if bad >= LEAST_CUSTOMERS and chance_of_at_least(bad, cases, rate) <= rules.alarm_level:
                found = f"{bad} of {cases} {among.replace('_', ' ')} from {span.start * 7} to {span.stop * 7}"
                yield cause, f"{found} days ago had a {cause}; {rate:.1%} is tolerated."


def _drift(weeks: Sequence[Week], rules: AutonomyRules) -> Iterator[Alarm]:
    for length in _RECENT_WEEKS:
        # The oldest week may be only part of one.
        recent, before = weeks[:length], weeks[length:-1]
        if len(before) < MIN_REFERENCE_WEEKS:
            continue
        if sum(len(week.customers) for week in recent) < LEAST_FOR_DRIFT:
            continue
        new, old = ([each for week in part for each in week.customers.values()] for part in (recent, before))
        for trait, name in enumerate(TRAITS):
            distance, chance = _rise(_spread(new, trait), _spread(old, trait))
            if chance <= rules.alarm_level and distance > rules.max_drift:
                yield "drift", f"In the last {length * 7} days, the {name} rose by {distance:.2f}, of 1."


def _spread(requests: Iterable[Traits], trait: int) -> Counter[int]:
    spread = Counter(map(itemgetter(trait), requests))
    del spread[None]
    return spread


def _rise(new: Counter[int], old: Counter[int]) -> tuple[float, float]:
    """Smirnov's one-sided distance, and a bound on its chance. A sale's cheaper, newer orders are no risk."""
    n, m = new.total(), old.total()
    if not (n and m):
        return 0, 1
    gaps = accumulate(old.get(value, 0) * n - new.get(value, 0) * m for value in sorted({*new, *old}))
    distance = max(gaps) / (n * m)
    return distance, 2 * math.exp(-2 * distance**2 * n * m / (n + m))
