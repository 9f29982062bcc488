"""The band above the auto limit in which a model may clear cases, and the past cases that speak for it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from ledger.autonomy.tally import CASES_PER_CUSTOMER
from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show, to_minor
from ledger.domain.decisions.autonomy_levels import ceiling, level_of
from ledger.domain.decisions.checks.classifier import DOUBTS, LIFTED, in_band
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome

Band = Mapping[str, int]

DAYS_TO_JUDGE = 7


def widest(policy: Policy) -> dict[str, int]:
    tops = {currency: ceiling(policy, currency) for currency in policy.limits}
    return {currency: top for currency, top in tops.items() if top > _auto_limit(policy, currency)}


def check(policy: Policy, band: Band) -> None:
    room = widest(policy)
    for currency, top in band.items():
        if currency not in room:
            raise Refused(
                "band_invalid",
                f"The policy leaves no room for a band in {currency}. It needs an auto limit that is below"
                f" limits.{currency}.always_review and below any review.two_people_above.",
            )
        if not _auto_limit(policy, currency) < top <= room[currency]:
            raise Refused(
                "band_invalid",
                f"A band in {currency} must be above {show(_auto_limit(policy, currency), currency)}"
                f" and at most {show(room[currency], currency)}.",
            )


def inside(policy: Policy, band: Band, cases: Iterable[DecisionOutcome]) -> Iterator[DecisionOutcome]:
    """Those that only today's auto limit stands in the way of, whatever a model made of them then."""
    for case in cases:
        failed = {LIFTED} if case.effect == "cleared" else set(case.checks.split()) - {DOUBTS}
        if in_band(policy, band, case.profile, failed):
            level = level_of(policy, case.segment)
            if level and case.cumulative > to_minor(level.auto, case.currency):
                yield case


def sample(
    policy: Policy, band: Band, cases: Iterable[DecisionOutcome], after: datetime, now: datetime
) -> list[DecisionOutcome]:
    """Reviews inside the band that all had the same chance of being here, as an exact bound requires."""
    # The newest are left out judged or not, since the quickly judged may be the easy ones.
    until = now - timedelta(days=min(DAYS_TO_JUDGE, policy.autonomy.mature_days))
    reviews, least = [], 1.0
    for case in inside(policy, band, (case for case in cases if after < case.proposed_at <= until)):
        if case.effect == "cleared":
            least = min(least, float(policy.classifier.review_share))
        else:
            least = min(least, case.chance)
            reviews.append(case)
    kept = [case for case in reviews if lot(case.refund_id) < least / case.chance]
    return list(_first_few_of_each_customer(kept))


def _first_few_of_each_customer(cases: Iterable[DecisionOutcome]) -> Iterator[DecisionOutcome]:
    seen = Counter[str]()
    for case in cases:
        seen[case.customer_id] += 1
        if seen[case.customer_id] <= CASES_PER_CUSTOMER:
            yield case


def lot(refund_id: str) -> float:
    """From 0 up to 1, and always the same, so that asking again does not draw again."""
    return int.from_bytes(hashlib.sha256(refund_id.encode()).digest()[:6]) / 2**48


def _auto_limit(policy: Policy, currency: str) -> int:
    return to_minor(policy.limits[currency].auto, currency)
