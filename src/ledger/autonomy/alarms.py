"""What takes a category's autonomy away: bad outcomes, auditors who disagree, and requests that drift."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from operator import itemgetter

from ledger.autonomy.bounds import chance_of_at_least
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import AutonomyRules
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import CategoryDemoted, CategoryReinstated, Cause

WEEK = timedelta(days=7)
WEEKS = 13
LOOK_BACK = WEEKS * WEEK
MIN_REFERENCE_WEEKS = 4

# In weeks ago. A chargeback comes weeks after its refund, so each past week is also tested alone.
_SPANS = (*(slice(week, week + 1) for week in range(WEEKS)), slice(0, 4), slice(0, WEEKS))
_RECENT_WEEKS = (1, 4)

_TRAITS = (
    "share that is blocked",
    "age of the orders",
    "number of earlier auto refunds",
    "size of the requests",
)

Alarm = tuple[Cause, str]
_Traits = tuple[int | None, ...]


@dataclass
class _Week:
    counts: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    customers: dict[str, _Traits] = field(default_factory=dict)

    def add(self, case: DecisionOutcome) -> None:
        if case.tier == "auto":
            counts = self.counts
            counts["auto refunds"] += 1
            if case.agreed is not None:
                counts["audits"] += 1
                counts["disagreement"] += not case.agreed
            if case.chargeback or case.complaint or case.reversal:
                counts["chargeback"] += case.chargeback
                counts["complaint"] += case.complaint
                counts["reversal"] += case.reversal
        # Drift counts one request a customer, or a talkative one could demote a category for everybody.
        if case.customer_id not in self.customers:
            size = int(16 * math.log2(case.amount)) if case.amount else None  # in steps of about 4%
            traits = case.tier == "block", case.days_since_purchase, case.recent_auto_refunds, size
            self.customers[case.customer_id] = traits


def raise_alarms(
    admin: Administration, cases: Iterable[DecisionOutcome], now: datetime
) -> list[CategoryDemoted]:
    rules, demotions = admin.policy.autonomy, []
    for segment, weeks in _histories(admin, cases, now):
        if _has_autonomy_to_lose(admin, segment, weeks):
            for cause, detail in [*_bad_outcomes(weeks, rules), *_drift(weeks, rules)][:1]:
                demotions.append(CategoryDemoted(at=now, segment=segment, cause=cause, detail=detail))
    return demotions


def _histories(
    admin: Administration, cases: Iterable[DecisionOutcome], now: datetime
) -> Iterator[tuple[Segment, list[_Week]]]:
    """Each category's weeks, from the latest back to the oldest that had a request."""
    # What led to a demotion is not held against a category once it is back.
    fresh_start: dict[tuple[str, ...], datetime] = {
        change.segment: change.at
        for change in admin.autonomy.changes
        if isinstance(change, CategoryReinstated)
    }
    history: defaultdict[tuple[str, ...], defaultdict[int, _Week]] = defaultdict(lambda: defaultdict(_Week))
    for case in cases:
        # A plain tuple, because making a `Segment` of every case is slow.
        key, at = (case.reason, case.product, case.currency), case.proposed_at
        weeks_ago = (now - at).days // 7 if at < now else 0
        if weeks_ago < WEEKS and at >= fresh_start.get(key, at):
            history[key][weeks_ago].add(case)
    for names, by_age in sorted(history.items()):
        yield Segment(*names), [by_age[age] for age in range(max(by_age) + 1)]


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
    level = float(rules.alarm_level)
    for cause, among, rate in tolerances:
        bad_by_week, cases_by_week = ([week.counts[name] for week in weeks] for name in (cause, among))
        for span in _SPANS:
            bad, cases = sum(bad_by_week[span]), sum(cases_by_week[span])
            if chance_of_at_least(bad, cases, rate) <= level:
                when = f"{span.start * 7} to {span.stop * 7} days ago"
                yield cause, f"{bad} of {cases} {among} from {when} had a {cause}; {rate:.1%} is tolerated."


def _drift(weeks: Sequence[_Week], rules: AutonomyRules) -> Iterator[Alarm]:
    level = float(rules.alarm_level)
    for length in _RECENT_WEEKS:
        # The oldest week may be only part of one.
        recent, before = weeks[:length], weeks[length:-1]
        if len(before) < MIN_REFERENCE_WEEKS:
            continue
        new, old = ([each for week in part for each in week.customers.values()] for part in (recent, before))
        now, then = len(new), len(old)
        tolerated = float(rules.max_growth) * length
        if chance_of_at_least(now, now + then, tolerated / (tolerated + len(before))) <= level:
            rates = f"{now / length:,.0f} a week, from {then / len(before):,.0f}"
            yield "drift", f"In the last {length * 7} days, customers who asked rose to {rates}."
        for trait, name in enumerate(_TRAITS):
            distance, chance = _distance(_spread(new, trait), _spread(old, trait))
            if chance <= level and distance > float(rules.max_drift):
                yield "drift", f"In the last {length * 7} days, the {name} shifted by {distance:.2f}, of 1."


def _spread(requests: Iterable[_Traits], trait: int) -> Counter[int]:
    spread = Counter(map(itemgetter(trait), requests))
    del spread[None]
    return spread


def _distance(new: Counter[int], old: Counter[int]) -> tuple[float, float]:
    """Kolmogorov and Smirnov's distance, and the usual large-sample bound on the chance of one so great."""
    n, m = new.total(), old.total()
    if not (n and m):
        return 0, 1
    gaps = accumulate(new.get(value, 0) * m - old.get(value, 0) * n for value in sorted({*new, *old}))
    distance = max(map(abs, gaps)) / (n * m)
    return distance, 2 * math.exp(-2 * distance**2 * n * m / (n + m))
