"""One proof for the shop: how many of the refunds that today's policy pays by itself should not be paid."""

import math
from collections import Counter, deque
from dataclasses import dataclass
from datetime import datetime

from ledger.autonomy.tally import LATELY, Tally
from ledger.autonomy.weighted_bound import AUDIT_RATES, Sample
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import Proof

# Past decisions alone never lower the audit rate, because the ledger's own refunds may differ from them.
AUDITS_BEFORE_A_LOWER_RATE = 50


@dataclass(frozen=True)
class ShopProof:
    """`paid` is what its refunds came to in their latest 30 days, by currency."""

    proof: Proof
    refunds: int
    too_young: int
    mature_days: int
    paid: dict[str, int]
    audit_rate: float

    @property
    def wrong_rate_below(self) -> float:
        return round(1 - self.proof.lower_bound, 6)

    @property
    def is_proved(self) -> bool:
        return self.proof.more_needed == 0

    @property
    def money_at_risk(self) -> dict[str, int]:
        """In 30 days, if wrong refunds are of the usual size."""
        return {currency: math.ceil(paid * self.wrong_rate_below) for currency, paid in self.paid.items()}


class ShopTally:
    """Takes, oldest first, the cases that today's policy would pay automatically."""

    def __init__(self, admin: Administration, now: datetime, mature_days: int) -> None:
        self._admin, self._mature_days = admin, mature_days
        self._tally = Tally(now, mature_days)
        self._draws = deque(admin.autonomy.draws)
        self._latest: deque[DecisionOutcome] = deque()
        self.cases = 0

    def add(self, case: DecisionOutcome) -> None:
        self.cases += 1
        self._latest.append(case)
        while self._latest[0].proposed_at < case.proposed_at - LATELY:
            self._latest.popleft()
        while self._draws and self._draws[0].until <= case.proposed_at:
            self._draws.popleft()
        if case.chance:
            self._tally.add(case, case.chance)
        elif self._draws and self._draws[0].since <= case.proposed_at:
            self._tally.add(case, self._draws[0].least_chance)
        # No draw has covered any other, so nothing is known of it.

    def result(self) -> ShopProof:
        rules, tally = self._admin.policy.autonomy, self._tally
        proof = tally.proof("shop", float(rules.accuracy), float(1 - rules.confidence), rules)
        paid = Counter[str]()
        for case in self._latest:
            paid[case.currency] += case.amount
        rate = _lowest_rate(tally.sample, proof) if proof.more_needed == 0 else AUDIT_RATES[0]
        return ShopProof(proof, tally.refunds, tally.too_young, self._mature_days, dict(paid), rate)


def _lowest_rate(sample: Sample, proof: Proof) -> float:
    """The lowest at which the proof would still stand, so that auditing less never loses it."""
    rates = (
        rate
        for rate in AUDIT_RATES
        if rate * sample.sampled >= AUDITS_BEFORE_A_LOWER_RATE
        and sample.proves(1 - proof.target, proof.risk, rate)
    )
    return min(rates, default=AUDIT_RATES[0])
