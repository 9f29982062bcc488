"""What takes a category's autonomy away: bad outcomes, auditors who disagree, and requests that drift."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ledger.autonomy.bounds import chance_of_at_least
from ledger.domain.administration import Administration
from ledger.domain.autonomy import CategoryDemoted, CategoryReinstated, Cause
from ledger.domain.levels import level_of
from ledger.domain.observations import Observation
from ledger.domain.policy import AutonomyRules
from ledger.domain.segments import Segment

WEEK = timedelta(days=7)
WEEKS = 13
LOOK_BACK = WEEKS * WEEK
MIN_REFERENCE_WEEKS = 4

# In weeks ago. A chargeback comes weeks after its refund, so each past week is also tested alone.
_SPANS = (*(range(week, week + 1) for week in range(WEEKS)), range(4), range(WEEKS))
_RECENT_WEEKS = (1, 4)

Alarm = tuple[Cause, str]


@dataclass
class _Week:
    counts: Counter[str] = field(default_factory=Counter)
    customers: set[str] = field(default_factory=set)
    shapes: defaultdict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, case: Observation) -> None:
        if case.tier == "auto":
            counts = self.counts
            counts["auto refunds"] += 1
            counts["chargeback"] += case.chargeback
            counts["complaint"] += case.complaint
            counts["reversal"] += case.reversal
            counts["audits"] += case.agreed is not None
            counts["disagreement"] += case.agreed is False
        # One request a customer, or a single talkative one could demote a category for everybody.
        if case.customer_id not in self.customers:
            self.customers.add(case.customer_id)
            shapes = self.shapes
            shapes["share that is blocked"][case.tier == "block"] += 1
            shapes["age of the orders"][case.days_since_purchase] += 1
            shapes["number of earlier auto refunds"][case.recent_auto_refunds] += 1
            if case.amount:
                shapes["size of the requests"][int(16 * math.log2(case.amount))] += 1


def raise_alarms(admin: Administration, cases: Iterable[Observation], now: datetime) -> list[CategoryDemoted]:
    history: defaultdict[Segment, defaultdict[int, _Week]] = defaultdict(lambda: defaultdict(_Week))
    # What led to a demotion is not held against a category once it is back.
    fresh_start = {
        change.segment: change.at
        for change in admin.autonomy.changes
        if isinstance(change, CategoryReinstated)
    }
    for case in cases:
        segment, weeks_ago = case.segment, max(0, (now - case.proposed_at) // WEEK)
        if weeks_ago < WEEKS and case.proposed_at >= fresh_start.get(segment, case.proposed_at):
            history[segment][weeks_ago].add(case)
    demotions = []
    for segment, by_age in sorted(history.items()):
        weeks, rules = [by_age[age] for age in range(max(by_age) + 1)], admin.policy.autonomy
        if _has_autonomy_to_lose(admin, segment, weeks):
            for cause, detail in [*_bad_outcomes(weeks, rules), *_drift(weeks, rules)][:1]:
                demotions.append(CategoryDemoted(at=now, segment=segment, cause=cause, detail=detail))
    return demotions


def _has_autonomy_to_lose(admin: Administration, segment: Segment, weeks: Sequence[_Week]) -> bool:
    level = level_of(admin.policy, segment)
    if level is None or segment in admin.autonomy.demoted:
        return False
    return level.position in ("hotl", "autonomous") or any(week.counts["auto refunds"] for week in weeks)


def _bad_outcomes(weeks: Sequence[_Week], rules: AutonomyRules) -> Iterator[Alarm]:
    tolerances: tuple[tuple[Cause, str, float], ...] = (
        ("chargeback", "auto refunds", float(rules.max_chargeback_rate)),
        ("complaint", "auto refunds", float(rules.max_complaint_rate)),
        ("reversal", "auto refunds", float(rules.max_reversal_rate)),
        ("disagreement", "audits", float(1 - rules.accuracy)),
    )
    for span in _SPANS:
        spanned = weeks[span.start : span.stop]
        for cause, among, rate in tolerances:
            bad, cases = (sum(week.counts[name] for week in spanned) for name in (cause, among))
            if chance_of_at_least(bad, cases, rate) <= rules.alarm_level:
                when = f"{span.start * 7} to {span.stop * 7} days ago"
                yield cause, f"{bad} of {cases} {among} from {when} had a {cause}; {rate:.1%} is tolerated."


def _drift(weeks: Sequence[_Week], rules: AutonomyRules) -> Iterator[Alarm]:
    for length in _RECENT_WEEKS:
        # The oldest week may be only part of one.
        recent, before = weeks[:length], weeks[length:-1]
        if len(before) < MIN_REFERENCE_WEEKS:
            continue
        now, then = (sum(len(week.customers) for week in part) for part in (recent, before))
        tolerated = float(rules.max_growth) * length
        if chance_of_at_least(now, now + then, tolerated / (tolerated + len(before))) <= rules.alarm_level:
            rates = f"{now / length:,.0f} a week, from {then / len(before):,.0f}"
            yield "drift", f"In the last {length * 7} days, customers who asked rose to {rates}."
        for name in sorted({name for week in recent for name in week.shapes}):
            new, old = (
                sum((week.shapes[name] for week in part), Counter[int]()) for part in (recent, before)
            )
            distance, chance = _distance(new, old)
            if distance > rules.max_drift and chance <= rules.alarm_level:
                yield "drift", f"In the last {length * 7} days, the {name} shifted by {distance:.2f}, of 1."


def _distance(new: Counter[int], old: Counter[int]) -> tuple[float, float]:
    """Kolmogorov and Smirnov's distance, and the usual large-sample bound on the chance of one so great."""
    n, m = new.total(), old.total()
    if not (n and m):
        return 0, 1
    gap = distance = 0.0
    for value in sorted(new.keys() | old.keys()):
        gap += new[value] / n - old[value] / m
        distance = max(distance, abs(gap))
    return distance, 2 * math.exp(-2 * distance**2 * n * m / (n + m))
