"""A simulated shop with the default policy, where the truth about every request is known.

Requests, people and delays are made up, and so is the tiering, from the policy's levels and budgets. The
draw, the proofs, promotion, alarms, caps and suspension are the real code. The proofs are made weekly.
"""

import math
import random
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import attrgetter

from ledger.autonomy import alarms, audit_budget, evidence, histories, promotion, suspension, tally
from ledger.domain.common.money import to_minor
from ledger.domain.decisions.autonomy_levels import daily_cap, level_of
from ledger.domain.policy.policy_file import default_policy_text, parse_policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams import administration
from ledger.domain.streams.administration import Administration, PolicyPublished, Signer
from ledger.domain.streams.autonomy import AuditOpened

START = datetime(2026, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
REASONS = {
    "damaged": 0.25,
    "changed_mind": 0.22,
    "late": 0.12,
    "wrong_item": 0.11,
    "cancellation": 0.10,
    "not_received": 0.12,
    "goodwill": 0.08,
}
PRODUCTS = dict(zip("abcdefgh", (0.25, 0.18, 0.14, 0.12, 0.10, 0.08, 0.07, 0.06), strict=True))
# For two weeks the shop sells twice as much, a fifth cheaper. Requests follow a week later.
SALE, SALE_VOLUME, SALE_PRICES = range(56, 70), 2, 0.8
ORDERS_PER_REQUEST = 20


def administration_of(source):
    published = PolicyPublished(at=START, policy_version=0, policy=parse_policy(source), source=source)
    return Administration("shop", (published,), {"ada": Signer("ada", "admin", "key")})


@dataclass(frozen=True)
class Traffic:
    """`wrong` is the share that a careful person would refuse. The mishaps are shares of those paid."""

    segment: Segment
    weekly: float
    median_amount: int = 2_500
    wrong: float = 0.005
    complaint: float = 0.005
    reversal: float = 0.002
    chargeback: float = 0.002
    chargeback_days: int = 25
    is_fraud: bool = False  # Fraud takes no notice of sales or of the weather.


@dataclass(frozen=True)
class Staff:
    """The share of wrong cases that they notice. On a second look they also refuse a few right ones."""

    notice: float = 1.0
    notice_again: float = 0.9
    refuse_again: float = 0.003
    judge_audits: bool = True
    follow_advice: bool = True
    heed_alarms: bool = True


def trade(weekly, **changes):
    """Seven reasons by eight products."""
    return [
        Traffic(Segment(reason, product, "USD"), weekly * share * part, **changes)
        for reason, share in REASONS.items()
        for product, part in PRODUCTS.items()
    ]


class Shop:
    def __init__(self, seed, traffic, staff=None, policy="", daily_from=0):
        """Until the day `daily_from`, alarms and the plan of audits are only weekly, to save time."""
        self.random, self.traffic, self.staff = random.Random(seed), traffic, staff or Staff()
        self.admin = administration_of(default_policy_text() + policy)
        self.day, self.cases, self.truths, self.fraud = 0, [], [], []
        self.demotions, self.sold, self.daily_from = [], [], daily_from
        self._news, self._weeks = defaultdict(list), {}
        self.assessment = self.assess()

    @property
    def now(self):
        return START + self.day * DAY

    def live_until(self, day):
        while self.day < day:
            self.live()
        return self

    def live(self):
        """One day, which ends with the alarms and the draw."""
        first = len(self.cases)
        self._serve_customers()
        self.day += 1
        for index, news in self._news.pop(self.day, ()):
            self.cases[index] = self.cases[index]._replace(**news)
        if self.day > self.daily_from or self.day % 7 == 1:
            self._watch()
        if self.day % 7 == 0:
            self.assessment = self.assess()
            if self.staff.follow_advice:
                self._follow_advice()
        self._draw(first)

    def _watch(self):
        recent = self.since(histories.LOOK_BACK)
        weeks = histories.by_category(self.admin, recent, self.now)
        demotions = alarms.raise_alarms(self.admin, weeks, self.now) if self.staff.heed_alarms else []
        waiting = (case for case in recent if case.tier == "auto" and case.chance and case.agreed is None)
        self.demotions += demotions
        self.record([*demotions, *suspension.follow_backlog(self.admin, waiting, self.now)])
        sold = [round(sum(self.sold[::-1][week * 7 : week * 7 + 7])) for week in range(histories.WEEKS)]
        self.plan = audit_budget.plan(
            self.admin.policy, self.assessment.shop.audit_rate, weeks, sold, self.now
        )

    def since(self, period):
        return self.cases[bisect_left(self.cases, self.now - period, key=attrgetter("proposed_at")) :]

    def record(self, events):
        self.admin = reduce(administration.evolve, events, self.admin)

    def assess(self):
        days = tally.mature_days(self.admin.policy.autonomy, (case for case in self.cases if case.chargeback))
        known = {each.segment for each in self.traffic}
        return evidence.assess(self.admin, self.cases, self.now, days, known)

    def variation(self, segment):
        """This week's factor: 7% of it is the whole shop's, and 7% the category's own."""
        if self.day // 7 not in self._weeks:
            self._weeks[self.day // 7] = defaultdict(lambda: self.random.lognormvariate(0, 0.07))
        factors = self._weeks[self.day // 7]
        return factors[None] * (factors[segment] if segment else 1)

    def _serve_customers(self):
        usual = sum(each.weekly for each in self.traffic if not each.is_fraud) / 7
        on_sale, after_sale = self.day in SALE, self.day - 7 in SALE
        self.sold.append(usual * ORDERS_PER_REQUEST * self.variation(None) * (SALE_VOLUME if on_sale else 1))
        arrivals = []
        for each in self.traffic:
            daily = each.weekly / 7
            if not each.is_fraud:
                daily *= self.variation(each.segment) * (SALE_VOLUME if after_sale else 1)
            moment = 0
            while (moment := moment + self.random.expovariate(daily)) < 1:
                arrivals.append((moment, each))
        policy, autonomy, spent, limits = self.admin.policy, self.admin.autonomy, Counter(), {}
        for moment, each in sorted(arrivals, key=lambda arrival: arrival[0]):
            if (segment := each.segment) not in limits:
                level = level_of(policy, segment)
                limits[segment] = level, to_minor(level.auto, "USD"), daily_cap(policy, autonomy, segment)
            level, limit, cap = limits[segment]
            median = each.median_amount * (SALE_PRICES if after_sale else 1)
            amount = math.ceil(median * self.random.lognormvariate(0, 0.7))
            checks = {
                "over_auto_limit": amount > limit,
                "review_required": level.position == "hitl",
                "demoted": segment in autonomy.demoted,
                "audits_overdue": autonomy.suspended,
                "daily_budget": spent[None] + amount > policy.daily_budget("USD"),
                "category_budget": cap is not None and spent[segment] + amount > cap,
                "low_confidence": self.random.random() < 0.03,
            }
            failed = " ".join(code for code, fails in checks.items() if fails)
            if self._request(each, amount, failed, self.now + moment * DAY) == "auto":
                spent.update({None: amount, segment: amount})

    def _request(self, traffic, amount, checks, at):
        luck, index = self.random.random, len(self.cases)
        tier = "block" if luck() < 0.05 else "review" if checks else "auto"
        who = f"rf_{index}", f"order_{index}", f"customer_{int(luck() * 1_000_000)}"
        decision = at, tier, checks, None, float(tier == "review"), None, False, False, False
        profile = amount, amount, 2 * amount, 1, 1, int(30 * luck()), 30, int(luck() < 0.1), 0
        self.cases.append(DecisionOutcome(*who, *decision, *traffic.segment, *profile))
        self.truths.append(luck() >= traffic.wrong)
        is_paid = tier == "auto" or (tier == "review" and self._judge(index, median_days=1))
        if is_paid:
            for mishap, lag in (("complaint", 4), ("reversal", 7)):
                if luck() < getattr(traffic, mishap):
                    self._after(self._lag(lag), index, **{mishap: True})
            if luck() < traffic.chargeback:
                days = self._lag(traffic.chargeback_days)
                self._after(days, index, chargeback=True, chargeback_days=days)
        if traffic.is_fraud and tier == "auto":
            self.fraud.append(amount)
        return tier

    def _judge(self, index, median_days):
        agreed = self.truths[index] or self.random.random() >= self.staff.notice
        self._after(self._lag(median_days), index, agreed=agreed)
        return agreed

    def _draw(self, first):
        policy, plan, seed = self.admin.policy, self.plan, self.random.randbytes(16).hex()
        automatic = [index for index in range(first, len(self.cases)) if self.cases[index].tier == "auto"]
        strata = audit_budget.stratify(policy, plan, Counter(self.cases[i].segment for i in automatic))
        opened = AuditOpened(at=self.now, since=self.now - DAY, seed=seed, strata=strata, caps=plan.caps)
        self.record([opened])
        chances = {stratum.segment: stratum.chance for stratum in strata}
        for index in automatic:
            case = self.cases[index]
            if audit_budget.is_drawn(seed, case.refund_id, chances[case.segment]):
                self.cases[index] = case._replace(chance=chances[case.segment])
                if self.staff.judge_audits:
                    self._judge(index, median_days=3)
        for case in audit_budget.second_looks(seed, self.assessment, self.since(7 * DAY), self.now):
            index, staff = int(case.refund_id.removeprefix("rf_")), self.staff
            self.cases[index] = self.cases[index]._replace(second_look=True)
            refuses = staff.refuse_again if self.truths[index] else staff.notice_again
            self._after(self._lag(2), index, second_agreed=self.random.random() >= refuses)

    def _follow_advice(self):
        """The admin takes each category's ready step, and doubles a budget that sent refunds to review."""
        self.record(promotion.promote(self.admin, self.assessment.ready, "ada", self.now))
        if any(case.checks == "daily_budget" for case in self.since(7 * DAY)):
            budget = self.admin.policy.limits["USD"].daily_auto
            source = self.admin.policies[-1].source.replace(f'"{budget}"', f'"{2 * budget}"', 1)
            self.record(administration.publish(self.admin, parse_policy(source), source, self.now))

    def _lag(self, median_days):
        return math.ceil(median_days * self.random.lognormvariate(0, 0.6))

    def _after(self, days, index, **news):
        self._news[self.day + days].append((index, news))


def with_category(traffic, segment, weekly):
    return [replace(each, weekly=weekly) if each.segment == segment else each for each in traffic]
