"""Counting cases towards a proof: which count, when they are old enough, and what counts as wrong."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from statistics import median

from ledger.autonomy.bounds import chance_of_at_least
from ledger.autonomy.weighted_bound import Sample
from ledger.domain.decisions.checks.classifier import DOUBTS
from ledger.domain.policy.rules import AutonomyRules, Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.autonomy import Proof, ProofSource

BUDGETS = ("daily_budget", "category_budget")
# A review speaks for the rules only if nothing but the lack of autonomy sent it to a person.
_LACK_OF_AUTONOMY = {
    "over_auto_limit",
    "review_required",
    "demoted",
    "audits_overdue",
    "paused",
    DOUBTS,
    *BUDGETS,
}
CASES_PER_CUSTOMER = 3
LATELY = timedelta(days=30)
LONGEST_MATURITY = 180  # Card schemes allow a chargeback for about this long.


def speaks_for_the_rules(case: DecisionOutcome) -> bool:
    return case.tier == "auto" or (
        case.tier == "review" and _LACK_OF_AUTONOMY.issuperset(case.checks.split())
    )


def mature_days(rules: AutonomyRules, chargebacks: Iterable[DecisionOutcome]) -> int:
    """Twice the median lag. If a young shop has seen only the quickest chargebacks, nothing is mature."""
    lags = {case.customer_id: case.chargeback_days for case in chargebacks}
    known = [days for days in lags.values() if days is not None]
    observed = min(math.ceil(2 * median(known)), LONGEST_MATURITY) if known else 0
    return max(rules.mature_days, observed)


class Tally:
    """Takes cases oldest first. Only a customer's first few count, so that no one customer can decide it."""

    def __init__(self, now: datetime, mature_days: int, per_customer: int = CASES_PER_CUSTOMER) -> None:
        self.sample = Sample()
        self.judged = self.wrong = self.unjudged = self.charged_back = self.too_young = 0
        self._judged_lately = self._wrong_lately = 0
        self._mature_by, self._lately = now - timedelta(days=mature_days), now - LATELY
        self._per_customer, self._seen = per_customer, Counter[str]()

    @property
    def refunds(self) -> int:
        return self.sample.whole + self.sample.sampled

    def add(self, case: DecisionOutcome, chance: float = 1.0) -> None:
        """`chance` is the least that a refund like it had of being judged. An undrawn one counts by it."""
        if self._seen[case.customer_id] >= self._per_customer:
            return
        self._seen[case.customer_id] += 1
        if case.agreed is not None and case.proposed_at > self._lately:
            self._judged_lately += 1
            self._wrong_lately += case.went_wrong
        sample = self.sample
        is_whole = case.source != "ledger" or (chance == 1 and not sample.sampled)
        if case.proposed_at > self._mature_by:
            self.too_young += case.chance > 0
            # It stands in for the chargebacks that older cases have still to bring.
            if case.chargeback:
                self._count_wrong(case, is_whole)
            return
        if is_whole:
            sample.whole += 1
        else:
            sample.sampled += 1
            sample.least_chance = min(sample.least_chance, chance)
        # An unjudged case counts as wrong. Otherwise judging only the easy ones would earn a promotion.
        if case.chargeback or (case.chance and (case.agreed is None or case.went_wrong)):
            self._count_wrong(case, is_whole)
        elif case.chance:
            self.judged += 1

    def _count_wrong(self, case: DecisionOutcome, is_whole: bool) -> None:
        self.judged += 1
        self.wrong += 1
        self.unjudged += not case.went_wrong
        self.charged_back += case.chargeback and case.agreed is not False
        if is_whole:
            self.sample.whole_wrong += 1
        else:  # A chargeback comes to light whether or not the refund was drawn.
            self.sample.sampled_wrong[1.0 if case.chargeback else case.chance] += 1

    def has_a_bad_month(self, accuracy: float, rules: AutonomyRules) -> bool:
        """A long good record would outweigh it, and its cases are too young to count."""
        return chance_of_at_least(self._wrong_lately, self._judged_lately, 1 - accuracy) <= rules.alarm_level

    def proof(self, source: ProofSource, accuracy: float, risk: float, rules: AutonomyRules) -> Proof:
        if self.has_a_bad_month(accuracy, rules):
            cases, wrong = self._judged_lately, self._wrong_lately
            others = max(0, self.judged + self.too_young - cases)
            return proof_from(Sample(cases, wrong), source, accuracy, risk, set_aside=others)
        later = {"chargeback": self.charged_back} if self.charged_back else {}
        counts = {"cases": self.judged, "wrong": self.wrong, "unjudged": self.unjudged, "later": later}
        return proof_from(self.sample, source, accuracy, risk, **counts)


class CategoryTally(Tally):
    """A category's own minimum, which a promotion and the classifier ask of it alike."""

    def __init__(self, policy: Policy, now: datetime) -> None:
        # People's judgements are known within days. Chargebacks are watched for the shop as a whole.
        super().__init__(now, min(policy.audit.due_days, policy.autonomy.mature_days), per_customer=1)
        self._rules = policy.autonomy

    def own_proof(self) -> Proof:
        rules = self._rules
        accuracy = float(min(rules.accuracy, rules.category_accuracy))
        return self.proof("category", accuracy, float(1 - rules.confidence), rules)


def proof_from(sample: Sample, source: ProofSource, accuracy: float, risk: float, **counts: object) -> Proof:
    plain = {"cases": sample.whole, "wrong": sample.whole_wrong, "unjudged": 0, "later": {}}
    return Proof.model_validate(
        {
            "source": source,
            "target": accuracy,
            "risk": risk,
            "lower_bound": round(1 - sample.wrong_rate_below(risk), 6),
            "more_needed": sample.more_needed(1 - accuracy, risk),
        }
        | plain
        | counts
    )
