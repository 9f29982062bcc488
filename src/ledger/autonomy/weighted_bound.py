"""A bound on the share of refunds that are wrong, when each was looked at with a chance of its own.

For a stake s below every chance, take exp(s x the refunds that are expected to be wrong), and multiply it
by 1 - s/chance for each that was found wrong. That product cannot be expected to grow, so by Ville's
inequality the chance that it ever reaches 1/risk is at most `risk`, however often it is looked at.
"""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field, replace

from ledger.autonomy.bounds import MAX_CASES_NEEDED

# This is the best stake when the truth is a fifth of the target.
_STAKE = 0.8
# A stake is fixed before the audit rate is known, so each rate has one, with its share of the risk.
_SHARES = {0.5: 0.02, 0.15: 0.7, 0.08: 0.1, 0.04: 0.07, 0.02: 0.07, 0.01: 0.03, 0.002: 0.01}
AUDIT_RATES = (0.15, 0.08, 0.04, 0.02, 0.01)
_DIGITS = 10**6


@dataclass
class Sample:
    """`whole` counts the cases of periods in which a person judged every one, and `sampled` the others."""

    whole: int = 0
    whole_wrong: int = 0
    sampled: int = 0
    sampled_wrong: Counter[float] = field(default_factory=Counter)  # by the chance that it came to light
    least_chance: float = 1.0

    def proves(self, wrong_rate: float, risk: float, audit_rate: float = 1.0) -> bool:
        """With `audit_rate`, whether it would still hold if some refunds had so low a chance."""
        # A fully judged period weighs more, refund for refund. A good one must not hide a worse one after it.
        found = self.whole_wrong + sum(count / chance for chance, count in self.sampled_wrong.items())
        if found >= wrong_rate * (self.whole + self.sampled):
            return False
        least, needed = min(self.least_chance, audit_rate), -math.log(risk)
        logs = [
            math.log(share) + self._log_evidence(rate, wrong_rate)
            for rate, share in _SHARES.items()
            if rate <= least
        ]
        # The margin only absorbs rounding in the shares' sum.
        return sum(math.exp(min(log - needed, 1)) for log in logs) >= 1 - 1e-12

    def wrong_rate_below(self, risk: float) -> float:
        """To six digits, rounded up. It is 1 where nothing is proved."""
        if not self.sampled:
            return (
                min(1, math.ceil(_DIGITS * self._at_most(risk) / self.whole) / _DIGITS) if self.whole else 1
            )
        return bisect_left(range(_DIGITS), True, key=lambda step: self.proves(step / _DIGITS, risk)) / _DIGITS

    def more_needed(self, wrong_rate: float, risk: float) -> int | None:
        """How many further judgements would prove it, if all were right. None means that none would."""
        if not self.sampled:
            return max(0, math.ceil(self._at_most(risk) / wrong_rate) - self.whole)

        def would_prove(more: int) -> bool:
            return replace(self, sampled=self.sampled + int(more / AUDIT_RATES[0])).proves(wrong_rate, risk)

        more = bisect_left(range(MAX_CASES_NEEDED), True, key=would_prove)
        return more if more < MAX_CASES_NEEDED else None

    def _at_most(self, risk: float) -> float:
        """How many cases were expected to be wrong, where all were judged."""
        return -(math.log(risk) + self.whole_wrong * math.log1p(-_STAKE)) / _STAKE

    def _log_evidence(self, audit_rate: float, wrong_rate: float) -> float:
        stake = _STAKE * audit_rate
        gained = wrong_rate * (_STAKE * self.whole + stake * self.sampled)
        lost = self.whole_wrong * math.log1p(-_STAKE)
        lost += sum(count * math.log1p(-stake / chance) for chance, count in self.sampled_wrong.items())
        return gained + lost
