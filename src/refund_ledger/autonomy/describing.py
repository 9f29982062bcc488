"""Recommendations, and changes to a category, in plain words and as JSON."""

import math
from typing import Any

from ledger.autonomy.evidence import Recommendation
from ledger.domain.common.money import show, to_minor
from ledger.domain.policy.rules import Level
from ledger.domain.streams.autonomy import CategoryDemoted, CategoryPromoted, Change, Proof


def describe_level(level: Level, currency: str) -> str:
    return f"{level.position} up to {show(to_minor(level.auto, currency), currency)}"


def describe_step(step: Recommendation | CategoryPromoted) -> str:
    was, becomes = (describe_level(level, step.segment.currency) for level in (step.was, step.becomes))
    return f"from {'demoted' if step.was == step.becomes else was} to {becomes}"


def describe_proof(proof: Proof) -> str:
    unjudged = f" ({proof.unjudged:,} unjudged)" if proof.unjudged else ""
    bound = math.floor(proof.lower_bound * 1_000) / 1_000  # Rounding up would claim more than is proved.
    return (
        f"{proof.cases - proof.wrong:,} of {proof.cases:,} {proof.source} agree{unjudged}:"
        f" accuracy is above {bound:.1%}, and the target is {proof.target:.1%}"
    )


def describe_recommendation(step: Recommendation) -> str:
    lines = [f"{step.segment}, {describe_step(step)}: {'READY' if step.is_ready else 'not yet'}"]
    for proof in step.proofs:
        needed = "over a million" if proof.more_needed is None else f"at least {proof.more_needed:,}"
        lines.append(f"  {describe_proof(proof)}." + f" Needs {needed} more." * (proof.more_needed != 0))
    if step.too_young:
        lines.append(f"  {step.too_young:,} more are too young to count.")
    return "\n".join(lines)


def recommendation_as_json(step: Recommendation) -> dict[str, Any]:
    currency = step.segment.currency
    was, becomes = (
        {"position": level.position, "auto": to_minor(level.auto, currency)}
        for level in (step.was, step.becomes)
    )
    return {
        "category": str(step.segment),
        "currency": currency,
        "step": step.step,
        "was": was,
        "becomes": becomes,
        "ready": step.is_ready,
        "more_needed": step.more_needed,
        "too_young": step.too_young,
        "proofs": [proof.model_dump() for proof in step.proofs],
    }


def change_as_json(change: Change) -> dict[str, Any]:
    if isinstance(change, CategoryDemoted):
        kind, detail = "demoted", change.detail
    elif isinstance(change, CategoryPromoted):
        kind, detail = "promoted", f"{describe_step(change)}, in policy version {change.policy_version}"
    else:
        kind, detail = "reinstated", "on evidence" if change.proofs else "without evidence"
    told = {"at": change.at, "category": str(change.segment), "change": kind, "detail": detail}
    return change.model_dump(include={"by", "cause", "proofs"}) | told
