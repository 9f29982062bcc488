"""Rules that are valid and can never do what they say. They are warned of, and never refused."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from ledger.domain.policy.rules import Condition, Policy, Rule, Sums

_LISTS = ("reason", "country", "customer_tier", "customer_tag", "order_tag", "category", "line_tag", "sku")
# Each of these becomes rules of its own, so a later rule with the same key adds to it.
_SHORTHAND = {"window_days_by_tier", "excluded_categories"}


class _Reach(NamedTuple):
    """The requests that a condition matches. `choices` has only the keys that it asks about."""

    choices: dict[str, frozenset[str]]
    first_day: date
    last_day: date
    value_below: Sums

    @classmethod
    def of(cls, condition: Condition, reasons: frozenset[str]) -> "_Reach":
        choices = {key: _folded(values) for key in _LISTS if (values := getattr(condition, key))}
        choices["reason"] = choices.get("reason", reasons) & reasons
        days = condition.placed_from or date.min, condition.placed_until or date.max
        return cls(choices, *days, condition.value_below)

    def covers(self, other: "_Reach") -> bool:
        return (
            all(key in other.choices and other.choices[key] <= mine for key, mine in self.choices.items())
            and self.first_day <= other.first_day
            and other.last_day <= self.last_day
            and (not self.value_below or _is_within(other.value_below, self.value_below))
        )


class _Scope(NamedTuple):
    rule: Rule
    when: _Reach
    unless: _Reach | None

    def covers(self, other: "_Scope") -> bool:
        excepts_no_more = self.unless is None or (other.unless and other.unless.covers(self.unless))
        return bool(excepts_no_more) and self.when.covers(other.when)


def rule_warnings(policy: Policy) -> list[str]:
    reasons = _folded(list(policy.reasons))
    scopes = [
        _Scope(rule, _Reach.of(rule.when, reasons), _Reach.of(rule.unless, reasons) if rule.unless else None)
        for rule in policy.rules
    ]
    return [
        f"rule {scope.rule.name!r}: {flaw}"
        for position, scope in enumerate(scopes)
        for flaw in (*_flaws(scope.rule, reasons), *_shadows(scope, scopes[position + 1 :]))
    ]


def _flaws(rule: Rule, reasons: frozenset[str]) -> Iterator[str]:
    for key, condition in (("when", rule.when), ("unless", rule.unless or Condition())):
        for reason in condition.reason:
            if reason.casefold() not in reasons:
                yield f"{key}.reason: the policy has no reason {reason!r}, so that never matches"
        for currency, amount in condition.value_below.items():
            if not amount:
                yield f"{key}.value_below.{currency}: nothing is worth less than zero, so that never matches"
    until, first_day = rule.set.values.window_until, rule.when.placed_from
    if until and first_day and until < first_day:
        yield f"set.window_until: {until} is before when.placed_from, so it never extends a window"


def _shadows(scope: _Scope, later: Sequence[_Scope]) -> Iterator[str]:
    if not scope.when.choices["reason"]:
        return  # Its unknown reasons have been named, and everything covers it.
    if scope.unless and scope.unless.covers(scope.when):
        yield "it never applies, because its `unless` matches everything that its `when` does"
        return
    keys = set(scope.rule.set.keys)
    winners = {
        key: other.rule.name
        for other in later
        if (shared := keys.intersection(other.rule.set.keys) - _SHORTHAND) and other.covers(scope)
        for key in shared
    }
    if winners.keys() == keys:
        names = " and ".join(map(repr, sorted(set(winners.values()))))
        yield f"it never counts, because all that it sets is set again later, by {names}"


def _is_within(sums: Sums, limits: Sums) -> bool:
    return bool(sums) and all(amount <= limits.get(currency, -1) for currency, amount in sums.items())


def _folded(values: Sequence[str]) -> frozenset[str]:
    return frozenset(map(str.casefold, values))
