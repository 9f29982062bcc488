"""What a new policy would take back of the autonomy that categories have earned."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import Level, Policy, Position, Rule
from ledger.domain.requests.segments import MIXED, Segment

_POSITIONS = get_args(Position)  # from the least autonomy to the most


class Loss(NamedTuple):
    """`becomes` is None if it could never be automatic. With a `rule`, it holds only where that applies."""

    segment: Segment
    was: Level
    becomes: Level | None
    is_dropped: bool
    rule: str | None = None


def promoted(policy: Policy) -> dict[Segment, Level]:
    """The level of each category that owes it to a promotion. One that has lapsed is left out."""
    stated = policy.model_copy(update={"promotions": ()})
    named = (Segment(each.reason, each.category.casefold(), each.currency) for each in policy.promotions)
    return {
        segment: level
        for segment in named
        if (level := level_of(policy, segment)) and level != level_of(stated, segment)
    }


def losses(old: Policy, new: Policy) -> Iterator[Loss]:
    kept = promoted(new)
    fresh = [rule for rule in new.rules if rule not in old.rules]
    for segment, was in promoted(old).items():
        becomes = level_of(new, segment)
        if becomes is None or _is_lower(becomes, was):
            yield Loss(segment, was, becomes, is_dropped=segment not in kept)
            continue
        for rule in fresh:
            if _may_apply(rule, segment) and _is_lower(ruled := _under(rule, becomes, segment.currency), was):
                yield Loss(segment, was, ruled, is_dropped=False, rule=rule.name)


def _is_lower(level: Level, other: Level) -> bool:
    return _POSITIONS.index(level.position) < _POSITIONS.index(other.position) or level.auto < other.auto


def _may_apply(rule: Rule, segment: Segment) -> bool:
    reasons, products = ({*map(str.casefold, names)} for names in (rule.when.reason, rule.when.category))
    return (not reasons or segment.reason.casefold() in reasons) and (
        not products or segment.product in {*products, MIXED}
    )


def _under(rule: Rule, level: Level, currency: str) -> Level:
    """A rule's own position or limit replaces a promotion's."""
    values = rule.set.values
    position = values.position if "position" in rule.set.keys else level.position
    return Level(position=position, auto=values.auto.get(currency, level.auto))
