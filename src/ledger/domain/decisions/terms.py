"""What the policy says for each line of a request: its reason's terms, as changed by the rules that match."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, get_args
from zoneinfo import ZoneInfo

from ledger.domain.common.money import to_minor
from ledger.domain.orders.order import Line, Order
from ledger.domain.policy.rules import Condition, Policy, Position, Reason, Rule, ShippingRule, Sums, Terms

# An unknown reason fails its own check, and adds no other complaint.
_ANY_REASON = Reason(order_status=("pending", "shipped", "delivered", "cancelled"))
_STRICTEST_SHIPPING: tuple[ShippingRule, ...] = (
    "never",
    "standard_with_whole_order",
    "with_whole_order",
    "on_request",
)


class LineTerms(NamedTuple):
    """`undecided` are rules that would change the terms, each with the fact that the order lacks."""

    terms: Terms
    applied: tuple[Rule, ...] = ()
    undecided: tuple[tuple[str, str], ...] = ()

    def set_by(self, key: str) -> Rule | None:
        return next((rule for rule in reversed(self.applied) if key in rule.set.keys), None)


class Match(NamedTuple):
    """Whether a condition holds. If it does only as far as is known, `lacks` names the missing fact."""

    holds: bool
    lacks: str | None = None


class Rulebook:
    """For one request. `assumed` names rules to apply although a fact that they need is missing."""

    def __init__(
        self, policy: Policy, order: Order, reason: str, value: int, assumed: Collection[str] = ()
    ) -> None:
        self._policy, self._order, self._reason, self._value = policy, order, reason, value
        self._assumed = assumed
        self._rules = [rule for rule in policy.all_rules if self._of_the_order(rule.when).holds]
        self._known: dict[object, LineTerms] = {}

    def terms_for(self, line: Line | None) -> LineTerms:
        """With no line, as for shipping alone, no rule about lines applies."""
        flags = line and (line.final_sale, line.is_irreversible)
        kind = (flags, line.category, line.tags, line.sku) if line and self._rules else (flags,)
        if kind not in self._known:
            self._known[kind] = self._work_out(line)
        return self._known[kind]

    def _work_out(self, line: Line | None) -> LineTerms:
        flags: dict[str, Any] = (
            {"final_sale": line.final_sale, "irreversible": line.is_irreversible} if line else {}
        )
        start = Terms.model_construct(**dict(self._policy.reasons.get(self._reason, _ANY_REASON)), **flags)
        matches = [(rule, match) for rule in self._rules if (match := self._match(rule, line)).holds]
        applied = [rule for rule, match in matches if not match.lacks or rule.name in self._assumed]
        certain = _apply(start, [rule for rule, match in matches if not match.lacks])
        undecided = tuple(
            (rule.name, match.lacks)
            for rule, match in matches
            if match.lacks
            and _apply(start, [each for each, how in matches if each is rule or not how.lacks]) != certain
        )
        return LineTerms(_apply(start, applied), tuple(applied), undecided)

    def _match(self, rule: Rule, line: Line | None) -> Match:
        when = _both(self._of_the_order(rule.when), _of_the_line(rule.when, line))
        if rule.unless is None or not when.holds:
            return when
        unless = _both(self._of_the_order(rule.unless), _of_the_line(rule.unless, line))
        return _both(when, unless if unless.lacks else Match(not unless.holds))

    def _of_the_order(self, condition: Condition) -> Match:
        order, limits = self._order, condition.value_below
        if not (
            _any_of(condition.reason, [self._reason])
            and _any_of(condition.customer_tier, [order.customer_tier or ""])
            and _any_of(condition.customer_tag, order.customer_tags)
            and _any_of(condition.order_tag, order.tags)
            and self._placed_within(condition)
            and (
                order.currency not in limits or self._value < to_minor(limits[order.currency], order.currency)
            )
            and (order.country is None or _any_of(condition.country, [order.country]))
        ):
            return Match(False)
        if condition.country and order.country is None:
            return Match(True, "the order's country")
        return Match(True, f"a sum in {order.currency}" if limits and order.currency not in limits else None)

    def _placed_within(self, condition: Condition) -> bool:
        if not (condition.placed_from or condition.placed_until):
            return True
        day = self._order.placed_at.astimezone(ZoneInfo(self._policy.accounting.time_zone)).date()
        return (condition.placed_from or day) <= day <= (condition.placed_until or day)


def _of_the_line(condition: Condition, line: Line | None) -> Match:
    if line is None:
        return Match(not (condition.category or condition.line_tag or condition.sku))
    if not (_any_of(condition.line_tag, line.tags) and _any_of(condition.sku, [line.sku or ""])):
        return Match(False)
    if condition.category and not line.category:
        return Match(True, "each line's category")
    return Match(_any_of(condition.category, [line.category or ""]))


def _any_of(wanted: Sequence[str], found: Sequence[str]) -> bool:
    return not wanted or not {each.casefold() for each in wanted}.isdisjoint(map(str.casefold, found))


def _both(first: Match, second: Match) -> Match:
    return Match(True, first.lacks or second.lacks) if first.holds and second.holds else Match(False)


def _apply(terms: Terms, rules: Sequence[Rule]) -> Terms:
    label_is_waived = False
    for rule in rules:
        changes = {key: getattr(rule.set.values, key) for key in rule.set.keys}
        if "return_fee" in changes or changes.get("return_required"):
            label_is_waived = False
        elif terms.return_required and "return_required" in changes:
            label_is_waived = True
        terms = terms.model_copy(update=changes)
    # Nobody needs a label for goods that they are told to keep.
    return terms.model_copy(update={"return_fee": {}}) if label_is_waived else terms


def strictest(all_terms: Sequence[Terms]) -> Terms:
    """For the keys that are about a request as a whole, so that adding a line never loosens another's."""
    first, *others = list({id(terms): terms for terms in all_terms}.values())
    if not others:
        return first

    def each(key: str) -> Iterator[Any]:
        return (getattr(terms, key) for terms in (first, *others))

    return first.model_copy(
        update={
            "position": min(each("position"), key=get_args(Position).index),
            "evidence": tuple(dict.fromkeys(kind for kinds in each("evidence") for kind in kinds)),
            "amount_only": all(each("amount_only")),
            "shipping": min(each("shipping"), key=_STRICTEST_SHIPPING.index),
            "shipping_only": any(each("shipping_only")),
            "whole_order": any(each("whole_order")),
            "refund_to": tuple(
                way for way in first.refund_to if all(way in ways for ways in each("refund_to"))
            ),
            "max_amount": _lowest(list(each("max_amount"))),
            "pay_within_days": min((days for days in each("pay_within_days") if days), default=None),
        }
    )


def _lowest(all_sums: Sequence[Sums]) -> Sums:
    currencies = {currency for sums in all_sums for currency in sums}
    return {currency: min(sums[currency] for sums in all_sums if currency in sums) for currency in currencies}
