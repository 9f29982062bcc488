"""A simulated year in a shop with the default policy, where the truth about every request is known.

Requests, people and delays are made up. Sampling, evidence, promotion and alarms are the real code.
"""

import math
import random
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import attrgetter

from ledger.autonomy import alarms, audits, bounds, evidence, promotion
from ledger.domain.common.money import to_minor
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.policy_file import default_policy_text, parse_policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams import administration
from ledger.domain.streams.administration import Administration, PolicyPublished, Signer

START = datetime(2026, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
YEAR = 364
ONSET = 98  # Trouble starts in the week from this day, once the alarms have a full history.
PATIENCE = 91
CUSTOMERS = 20_000
MEDIAN_LAG_DAYS = {"complaint": 4, "reversal": 7, "chargeback": 25}

REVIEWED = Segment("not_received", "kitchen", "USD")
SUPERVISED = Segment("wrong_item", "kitchen", "USD")
AUTONOMOUS = Segment("damaged", "kitchen", "USD")


def administration_of(source):
    published = PolicyPublished(at=START, policy_version=0, policy=parse_policy(source), source=source)
    return Administration("shop", (published,), {"ada": Signer("ada", "admin", "key")})


DEFAULT = administration_of(default_policy_text())
RULES = DEFAULT.policy.autonomy


@dataclass(frozen=True)
class Traffic:
    """`wrong` is the share that a person would not pay in full. The mishaps are shares of those paid."""

    segment: Segment
    weekly: float = 40
    median_amount: int = 2_500
    wrong: float = 0.005
    complaint: float = 0.005
    reversal: float = 0.002
    chargeback: float = 0.002


class Year:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.admin, self.day, self.cases = DEFAULT, 0, []
        self._news = defaultdict(list)
        self._undrawn = []

    @property
    def now(self):
        return START + self.day * DAY

    def live(self, *traffic):
        """One day. Every seventh ends with a draw."""
        arrivals = [(moment, each) for each in traffic for moment in self._moments(each.weekly / 7)]
        levels = {each.segment: level_of(self.admin.policy, each.segment) for each in traffic}
        for moment, each in sorted(arrivals, key=lambda arrival: arrival[0]):
            self._request(each, levels[each.segment], self.now + moment * DAY)
        self.day += 1
        for index, news in self._news.pop(self.day, ()):
            self.cases[index] = self.cases[index]._replace(**news)
        if self.day % 7 == 0:
            self._draw()

    def weeks(self, *traffic):
        """The recommendations at the end of each week of the year."""
        while self.day < YEAR:
            for _ in range(7):
                self.live(*traffic)
            asked = [case for case in self.cases if case.chance]
            yield evidence.recommend(self.admin, asked, self.now, [each.segment for each in traffic])

    def accept(self, recommendations):
        """An admin who takes a step as soon as one is ready."""
        ready = next((each for each in recommendations if each.is_ready), None)
        if ready:
            events = promotion.promote(self.admin, ready, "ada", self.now)
            self.admin = reduce(administration.evolve, events, self.admin)
        return ready

    def watch(self):
        first = bisect_left(self.cases, self.now - alarms.LOOK_BACK, key=attrgetter("proposed_at"))
        return alarms.raise_alarms(self.admin, self.cases[first:], self.now)

    def _moments(self, daily):
        moment = 0
        while (moment := moment + self.random.expovariate(daily)) < 1:
            yield moment

    def _request(self, traffic, level, at):
        luck, index = self.random.random, len(self.cases)
        amount = math.ceil(traffic.median_amount * self.random.lognormvariate(0, 0.7))
        right, checks = luck() >= traffic.wrong, ["review_required"] * (level.position == "hitl")
        checks += ["over_auto_limit"] * (amount > to_minor(level.auto, "USD"))
        checks += ["low_confidence"] * (luck() < 0.03)
        tier = "block" if luck() < 0.05 else "review" if checks else "auto"
        who = f"rf_{index}", f"order_{index}", f"customer_{int(luck() * CUSTOMERS)}"
        decision = at, tier, " ".join(checks), None, float(tier == "review"), None, False, False, False
        profile = amount, amount, 2 * amount, 1, 1, int(30 * luck()), 30, int(luck() < 0.1), 0
        self.cases.append(DecisionOutcome(*who, *decision, *traffic.segment, *profile))
        if tier == "auto":
            self._undrawn.append((index, right))
        elif tier == "review":
            self._after(1, index, agreed=right)
        if tier == "auto" or (tier == "review" and right):
            for mishap, lag in MEDIAN_LAG_DAYS.items():
                if luck() < getattr(traffic, mishap):
                    self._after(lag, index, **{mishap: True})

    def _draw(self):
        counts = Counter(self.cases[index].segment for index, _ in self._undrawn)
        chances = {stratum.segment: stratum.chance for stratum in audits.stratify(self.admin.policy, counts)}
        seed = self.random.randbytes(16).hex()
        for index, right in self._undrawn:
            case = self.cases[index]
            if audits.is_drawn(seed, case.refund_id, chances[case.segment]):
                self.cases[index] = case._replace(chance=chances[case.segment])
                self._after(3, index, agreed=right)
        self._undrawn.clear()

    def _after(self, median_days, index, **news):
        days = math.ceil(median_days * self.random.lognormvariate(0, 0.6))
        self._news[self.day + days].append((index, news))


def clean(seed):
    """The week in which a category that people review is first promoted, or None."""
    year = Year(f"clean {seed}")
    return next((year.day // 7 for steps in year.weeks(Traffic(REVIEWED)) if year.accept(steps)), None)


def steady(seed, traffic):
    """The days watched, and whether an alarm ended them. Nothing changes, so any alarm is false."""
    year = Year(f"steady {seed}")
    while year.day < YEAR:
        year.live(traffic)
        if year.watch():
            return year.day, True
    return year.day, False


HEALTHY = Traffic(SUPERVISED)
AT_EVERY_TOLERANCE = Traffic(
    SUPERVISED,
    wrong=float(1 - RULES.accuracy),
    complaint=float(RULES.max_complaint_rate),
    reversal=float(RULES.max_reversal_rate),
    chargeback=float(RULES.max_chargeback_rate),
)


def borderline(seed):
    """Whether either category at exactly the tolerated error rate is promoted, and would be by a naive test.

    No alarm runs and there is no mishap, since either would only stand in a promotion's way.
    """
    exact = Traffic(REVIEWED, 30, wrong=float(1 - RULES.accuracy), complaint=0, reversal=0, chargeback=0)
    year, naive = Year(f"borderline {seed}"), False
    for steps in year.weeks(exact, replace(exact, segment=SUPERVISED)):
        naive = naive or any(all(map(_passes_one_look, step.proofs)) for step in steps)
        if year.accept(steps):
            return True, naive
    return False, naive


def _passes_one_look(proof):
    """Clopper and Pearson's test, with no allowance for other weeks or other categories."""
    return (
        bounds.chance_of_at_least(proof.cases - proof.wrong, proof.cases, proof.target)
        <= 1 - RULES.confidence
    )


def fraud_wave(usual):
    """A fifth of requests become fraud that looks like the rest. An auditor sees through seven in ten."""
    return usual, replace(usual, weekly=usual.weekly / 4, wrong=0.7, chargeback=0.4)


def larger_requests(usual):
    return (replace(usual, median_amount=2 * usual.median_amount),)


def trouble(seed, segment, change):
    """The days from the change to the demotion and its cause, or None. Alarms run from the change on."""
    year, usual = Year(f"{change.__name__} {segment} {seed}"), Traffic(segment)
    onset = ONSET + year.random.randrange(7)
    while year.day < onset:
        year.live(usual)
    while year.day < onset + PATIENCE:
        year.live(*change(usual))
        if demotions := year.watch():
            return year.day - onset, demotions[0].cause
    return None
