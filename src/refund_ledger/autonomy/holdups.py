"""What holds a step back, as one sentence: the proof that lacks the most, and what would help."""

import math
from collections import defaultdict
from typing import NamedTuple

from ledger.autonomy.evidence import Assessment, Recommendation
from ledger.autonomy.metrics.words import counted
from ledger.autonomy.shop_proof import ShopProof
from ledger.domain.streams.autonomy import Proof

# Who lacks it, and what they lack.
_PROOFS = {
    "shop": ("The shop's proof", "right judgement"),
    "category": ("The category's own record", "right judgement"),
    "chargebacks": ("The shop's record on chargebacks", "refunded customer"),
    "second_looks": ("The check on reviewers", "agreeing second look"),
}
_REVIEWS = {
    "limit": "The shop's record above the present limit",
    "position": "The record of reviews for the reason",
    "restore": "The category's record since its demotion",
}
_OVERDUE = {"reviews": "reviews", "second_looks": "second looks"}


class Holdup(NamedTuple):
    sentence: str
    steps: list[Recommendation]


class _Cause(NamedTuple):
    record: str
    unit: str
    remedy: str


def describe_holdup(step: Recommendation, shop: ShopProof) -> str:
    return _sentence(_cause(step, shop), [step])


def holdups(assessment: Assessment) -> list[Holdup]:
    """Evidence is pooled, so many steps wait for the same thing. The commonest comes first."""
    alike = defaultdict(list)
    for step in assessment.steps:
        if not step.is_ready:
            alike[_cause(step, assessment.shop)].append(step)
    found = (Holdup(_sentence(cause, steps), steps) for cause, steps in alike.items())
    return sorted(found, key=lambda holdup: -len(holdup.steps))


def _sentence(cause: _Cause, steps: list[Recommendation]) -> str:
    record = cause.record.replace("The category's", "Each category's") if steps[1:] else cause.record
    needs = [step.more_needed for step in steps if step.more_needed]
    if len(needs) < len(steps):
        return f"{record} is far from its target: {cause.remedy}."
    least = "at least" if min(needs) == max(needs) else f"{min(needs):,} to"
    return f"{record} needs {least} {counted(max(needs), f'more {cause.unit}')}: {cause.remedy}."


def _cause(step: Recommendation, shop: ShopProof) -> _Cause:
    proof = max(step.proofs, key=lambda each: math.inf if each.more_needed is None else each.more_needed)
    record, unit = _PROOFS.get(proof.source, (_REVIEWS[step.step], "approved review"))
    # A step's young cases are its pool's, and the shop's too if it rests on the shop's proof.
    of_the_shop = shop.too_young if any(each.source == "shop" for each in step.proofs) else 0
    young = {"shop": of_the_shop, "reviews": step.too_young - of_the_shop, "chargebacks": step.too_young}
    return _Cause(record, unit, _remedy(proof, young.get(proof.source, 0), step))


def _remedy(proof: Proof, young: int, step: Recommendation) -> str:
    if proof.unjudged:
        overdue = _OVERDUE.get(proof.source, "audits and reviews")
        return f"first judge the overdue {overdue}, which count as wrong until then"
    if proof.set_aside is not None:
        return "the last 30 days went badly, so find out why, and wait for a better month"
    if proof.source == "second_looks":
        return "go through the refunds on which two people disagreed, and keep judging second looks"
    # The chargeback rate to prove is at least twice the one that is tolerated.
    allowed = (1 - proof.target) * proof.cases / (2 if proof.source == "chargebacks" else 1)
    # A few early mistakes put any small record below its target, and say little.
    if proof.more_needed is None or proof.wrong > max(2, allowed):
        return "more went wrong than the target allows, so tighten the policy where they did"
    if young >= proof.more_needed:
        return "wait, because that many are already on record, and only too young to count"
    if step.step == "restore":
        return "keep reviewing its refunds, or reinstate it if the demotion was a mistake"
    return "wait for more refunds, or bring in past decisions with `autonomy import`"
