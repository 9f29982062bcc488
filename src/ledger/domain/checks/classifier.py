"""What the escalation classifier may do: doubt any eligible case, and lift one check inside its band."""

from collections.abc import Collection, Mapping

from ledger.domain.case import Case
from ledger.domain.checks.agent import disagreement
from ledger.domain.levels import ceiling, is_held_down
from ledger.domain.policy import Policy
from ledger.domain.scoring import Effect, Profile, Score
from ledger.domain.segments import Segment

LIFTED = "over_auto_limit"
DOUBTS = "classifier_doubts"


def classify(case: Case, failed: Collection[str]) -> Score | None:
    """`failed` are the risk checks that the case failed. A blocked case is never scored."""
    trained = case.autonomy.scorer
    if trained is None:
        return None
    value = trained.model.score(case.profile)
    effect = _effect(case, failed, value)
    return Score(
        version=trained.model_version,
        value=value,
        factors=trained.model.main_factors(case.profile),
        effect=effect,
        chance=float(case.policy.classifier.review_share) if effect == "held_back" else None,
    )


def in_band(policy: Policy, band: Mapping[str, int], profile: Profile, failed: Collection[str]) -> bool:
    """Whether only the auto limit stands in the way. The policy in force can always narrow the band."""
    top = min(band.get(profile.currency, 0), ceiling(policy, profile.currency))
    return (
        set(failed) == {LIFTED}
        and profile.cumulative <= top
        and not is_held_down(policy, Segment(profile.reason, profile.product, profile.currency))
    )


def _effect(case: Case, failed: Collection[str], value: float) -> Effect:
    active, rules = case.autonomy.active, case.policy.classifier
    if active is None:
        return "shadow"
    if value >= rules.escalate_above:
        return "doubted"
    if (
        value < active.validation.threshold
        and in_band(case.policy, active.band, case.profile, failed)
        # Each product counts, so adding another kind of item does not carry an unseen one through.
        and {case.segment, *case.segments_touched} <= set(active.validation.segments)
        and not disagreement(case, "auto", ())
    ):
        return "held_back" if case.luck < rules.review_share else "cleared"
    return "none"
