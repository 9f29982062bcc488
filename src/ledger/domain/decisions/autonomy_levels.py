"""How far a policy lets one segment go by itself."""

from decimal import Decimal

from ledger.domain.common.money import to_minor
from ledger.domain.policy.rules import Level, Policy
from ledger.domain.requests.segments import MIXED, Segment
from ledger.domain.streams.autonomy import Autonomy


def level_of(policy: Policy, segment: Segment) -> Level | None:
    """None for an unknown reason, or a currency that is never automatic."""
    if segment.reason not in policy.reasons or segment.currency not in policy.limits:
        return None
    level = Level(position=policy.reasons[segment.reason].position, auto=stated_limit(policy, segment))
    for promotion in policy.promotions:
        # It lapses once the shop changes what it started from, so a tightened policy always tightens.
        if (promotion.reason, promotion.category.casefold(), promotion.currency) == segment and (
            promotion.was == level
        ):
            level = promotion.becomes
    return level


def stated_limit(policy: Policy, segment: Segment) -> Decimal:
    """Before any promotion. A reason's or a product's own limit replaces the currency's."""
    reason, currency = policy.reasons.get(segment.reason), segment.currency
    own = (reason.auto if reason else {}, policy.category(segment.product).auto)
    return min((sums[currency] for sums in own if currency in sums), default=policy.limits[currency].auto)


def ceiling(policy: Policy, currency: str) -> int:
    """What no promotion and no classifier may pass. Without `always_review` there is no room at all."""
    limits = policy.limits.get(currency)
    if limits is None or limits.always_review is None:
        return 0
    two_people = policy.review.two_people_above
    # A shop that wants two people, and has no threshold in this currency, wants them for every review.
    one_person = two_people.get(currency, Decimal(0)) if two_people else limits.always_review
    return to_minor(min(limits.always_review, one_person), currency)


def is_held_down(policy: Policy, segment: Segment) -> bool:
    """Whether the shop gave this segment a lower limit than its currency's, which it did on purpose."""
    products = [segment.product, *(policy.categories if segment.product == MIXED else ())]
    lowest = min(stated_limit(policy, segment._replace(product=product)) for product in products)
    return lowest < policy.limits[segment.currency].auto


def daily_cap(policy: Policy, autonomy: Autonomy, segment: Segment) -> int | None:
    """The most that it may pay automatically in a day. None until a draw has had a month to go by."""
    caps, level = autonomy.last_audit.caps if autonomy.last_audit else (), level_of(policy, segment)
    if not caps or level is None:
        return None
    usual = next((cap.amount for cap in caps if cap.segment == segment), 0)
    return max(usual, policy.autonomy.least_cap * to_minor(level.auto, segment.currency))
