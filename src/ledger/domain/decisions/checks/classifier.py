"""What the classifier may do: send any eligible request to review, and lift one check inside its band."""

from collections.abc import Collection, Mapping

from ledger.domain.decisions.autonomy_levels import ceiling, is_held_down
from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.checks.agent import disagreement
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.scoring import Effect, Profile, Score
from ledger.domain.requests.segments import Segment

LIFTED = "over_auto_limit"
DOUBTS = "classifier_doubts"


def classify(given: CheckInput, failed: Collection[str]) -> Score | None:
    """`failed` are the risk checks that the request failed. A blocked request is never scored."""
    trained = given.autonomy.scorer
    if trained is None:
        return None
    value = trained.model.score(given.profile)
    effect = _effect(given, failed, value)
    return Score(
        version=trained.model_version,
        value=value,
        factors=trained.model.main_factors(given.profile),
        effect=effect,
        chance=float(given.policy.classifier.review_share) if effect == "held_back" else None,
    )


def in_band(policy: Policy, band: Mapping[str, int], profile: Profile, failed: Collection[str]) -> bool:
    """Whether only the auto limit stands in the way. The policy in force can always narrow the band."""
    top = min(band.get(profile.currency, 0), ceiling(policy, profile.currency))
    return (
        set(failed) == {LIFTED}
        and profile.cumulative <= top
        and not is_held_down(policy, Segment(profile.reason, profile.product, profile.currency))
    )


def _effect(given: CheckInput, failed: Collection[str], value: float) -> Effect:
    active, rules = given.autonomy.active, given.policy.classifier
    if active is None:
        return "shadow"
    if value >= rules.escalate_above:
        return "doubted"
    if (
        value < active.validation.threshold
        and in_band(given.policy, active.band, given.profile, failed)
        # Each product counts, so adding another kind of item does not carry an unseen one through.
        and {given.segment, *given.segments_touched} <= set(active.validation.segments)
        # A limit that a rule set, the shop set on purpose.
        and not any(each.set_by("auto") for _, each in given.appraisal.lines)
        and not disagreement(given, "auto", ())
    ):
        return "held_back" if given.review_draw < rules.review_share else "cleared"
    return "none"
