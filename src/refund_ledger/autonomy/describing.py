"""Recommendations, and changes to a category, in plain words and as JSON."""

import math
from typing import Any

from ledger.autonomy.changes import PolicyChange, ShopChange
from ledger.autonomy.evidence import Recommendation
from ledger.autonomy.metrics import words
from ledger.autonomy.shop_proof import ShopProof
from ledger.domain.common.money import show, to_minor
from ledger.domain.policy.rules import Level
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import CategoryDemoted, CategoryPromoted, Change, Proof

_POSITIONS = {
    "assisted": "a person handles each",
    "hitl": "a person approves each",
    "hotl": "automatic up to {}, closely audited",
    "autonomous": "automatic up to {}, lightly audited",
}
# A title where what a proof counts does not name it, what it counts, and what a wrong one is.
# Only earlier releases made "audits".
_SOURCES = {
    "audits": ("", "audit", "judged wrong"),
    "reviews": ("", "review", "rejected or lowered"),
    "shop": ("The whole shop", "case", "judged wrong"),
    "category": ("This category", "case", "judged wrong"),
    "chargebacks": ("Chargebacks", "refunded customer", "charged back"),
    "second_looks": ("", "second look", "in disagreement"),
}


def share(rate: float) -> str:
    return f"{round(rate * 100, 4):g}%"


def at_most(rate: float) -> str:
    """Rounding down would claim more than is proved."""
    steps = 1_000 if rate >= 0.01 else 10_000
    return share(math.ceil(round(rate * steps, 6)) / steps)


def some_of(names: list[str], shown: int = 4) -> str:
    return "; ".join(names[:shown]) + (f"; and {len(names) - shown:,} more" if names[shown:] else "")


def describe_category(segment: Segment) -> str:
    return f"{words.reason_name(segment.reason)} · {words.product_name(segment.product)} · {segment.currency}"


def describe_level(level: Level | None, currency: str) -> str:
    if level is None:
        return "never automatic"
    return _POSITIONS[level.position].format(_limit(level, currency))


def describe_step(step: Recommendation | CategoryPromoted | PolicyChange) -> str:
    currency = step.segment.currency
    was, becomes = (describe_level(level, currency) for level in (step.was, step.becomes))
    if step.was == step.becomes:
        return f'from demoted to "{becomes}"'
    if was == becomes and step.was and step.becomes:
        limits = f"from {_limit(step.was, currency)} to {_limit(step.becomes, currency)}"
        return f"{was} still, and the limit for when it is automatic goes {limits}"
    return f'from "{was}" to "{becomes}"'


def describe_cases(proof: Proof) -> str:
    """Its parts add up to the whole, so that no case seems to be missing."""
    _, case, wrong = _SOURCES[proof.source]
    if not proof.cases:
        return f"No {case}s count yet"
    judged_wrong = proof.wrong - proof.unjudged - sum((proof.later or {}).values())
    parts = [
        f"{proof.cases - proof.wrong:,} {'with none' if proof.source == 'chargebacks' else 'right'}",
        f"{judged_wrong:,} {'wrong, at once or later' if proof.later is None else wrong}",
        *words.what_followed(proof.later or {}),
        *([f"{proof.unjudged:,} not judged"] if proof.unjudged else []),
    ]
    cases = words.counted(proof.cases, case)
    return f"{cases}{' in the last 30 days' * (proof.set_aside is not None)}: {', '.join(parts)}"


def describe_proof(proof: Proof) -> str:
    bound = math.floor(proof.lower_bound * 1_000) / 1_000  # Rounding up would claim more than is proved.
    sentences = [_SOURCES[proof.source][0], describe_cases(proof)]
    if proof.set_aside:
        others = words.counted(proof.set_aside, "other case")
        sentences.append(f"So bad a month is judged alone, which sets aside {others}")
    if bound and proof.source == "chargebacks":
        found, target = at_most(1 - proof.lower_bound), share(1 - proof.target)
        sentences.append(f"That proves a rate below {found}, and the target is {target}")
    elif bound:
        sentences.append(f"That proves accuracy above {bound:.1%}, and the target is {proof.target:.1%}")
    return ". ".join(filter(None, sentences))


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


def shop_as_json(shop: ShopProof) -> dict[str, Any]:
    return shop.proof.model_dump(include={"cases", "wrong", "unjudged", "target", "risk", "more_needed"}) | {
        "wrong_rate_below": shop.wrong_rate_below,
        "proved": shop.is_proved,
        "refunds": shop.refunds,
        "too_young": shop.too_young,
        "money_at_risk": shop.money_at_risk,
        "audit_rate": shop.audit_rate,
        "mature_days": shop.mature_days,
    }


def describe_change(change: Change | PolicyChange | ShopChange) -> tuple[str, str]:
    """Its kind, and the detail."""
    if isinstance(change, ShopChange):
        return change.kind, change.detail or "The overdue audits no longer hold it back."
    if isinstance(change, CategoryDemoted):
        return "demoted", change.detail
    if isinstance(change, CategoryPromoted | PolicyChange):
        kind = change.kind if isinstance(change, PolicyChange) else "promoted"
        return kind, f"{describe_step(change)}, in policy version {change.policy_version}"
    return "reinstated", "on evidence" if change.proofs else "without evidence"


def change_as_json(change: Change | PolicyChange | ShopChange) -> dict[str, Any]:
    kind, detail = describe_change(change)
    category = None if isinstance(change, ShopChange) else str(change.segment)
    told = {"at": change.at, "category": category, "change": kind, "detail": detail}
    return change.model_dump(include={"by", "cause", "proofs"}) | told


def _limit(level: Level, currency: str) -> str:
    return show(to_minor(level.auto, currency), currency)
