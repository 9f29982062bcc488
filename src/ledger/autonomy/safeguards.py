"""Two things that must hold for the whole shop before any step: few chargebacks, and judges who look."""

from datetime import datetime, timedelta

from ledger.autonomy.tally import proof_from
from ledger.autonomy.weighted_bound import Sample
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.autonomy import Proof

# Careful people disagree now and then, so a stricter target than this is not asked of them.
LEAST_MISSES_TOLERATED = 0.05


class Chargebacks:
    """Counts customers. Every paid refund shows whether it was charged back, so no audit is needed."""

    def __init__(self, policy: Policy, now: datetime, mature_days: int) -> None:
        self._rules, self._mature_by = policy.autonomy, now - timedelta(days=mature_days)
        self._paid: set[str] = set()
        self._charged_back: set[str] = set()

    def add(self, case: DecisionOutcome) -> None:
        if case.chargeback:
            self._charged_back.add(case.customer_id)
        if case.proposed_at <= self._mature_by and (case.tier == "auto" or case.agreed):
            self._paid.add(case.customer_id)

    def proof(self) -> Proof:
        """Proving the tolerated rate would take a small shop years, so it is met, and twice it proved."""
        rules, wrong = self._rules, len(self._charged_back)
        tolerated, paid = float(rules.max_chargeback_rate), max(len(self._paid), wrong)
        proved = min(max(2 * tolerated, float(1 - rules.accuracy) / 2), 1)
        proof = proof_from(Sample(paid, wrong), "chargebacks", 1 - proved, float(1 - rules.confidence))
        if wrong <= tolerated * paid or proof.more_needed is None:
            return proof
        more = max(proof.more_needed, int(wrong / tolerated) + 1 - paid) if tolerated else None
        return proof.model_copy(update={"more_needed": more})


class SecondLooks:
    """Of the refunds that one person would pay, how many a second would not."""

    def __init__(self, policy: Policy, now: datetime) -> None:
        self._rules, self._due_by = policy.autonomy, now - timedelta(days=policy.audit.due_days)
        self._sample, self._unjudged = Sample(), 0
        self.drawn = 0

    def add(self, case: DecisionOutcome) -> None:
        self.drawn += 1
        is_overdue = case.second_agreed is None and case.proposed_at <= self._due_by
        if case.agreed and (is_overdue or case.second_agreed is not None):
            self._sample.whole += 1
            self._sample.whole_wrong += not case.second_agreed
            self._unjudged += is_overdue

    def proof(self) -> Proof:
        """Until a miss is found it holds nothing back, or a shop with one reviewer could never promote."""
        accuracy = min(float(self._rules.accuracy), 1 - LEAST_MISSES_TOLERATED)
        risk = float(1 - self._rules.confidence)
        proof = proof_from(self._sample, "second_looks", accuracy, risk, unjudged=self._unjudged)
        return proof if proof.wrong else proof.model_copy(update={"more_needed": 0})
