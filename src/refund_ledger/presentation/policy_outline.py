"""A whole policy in the shop's words. The same outline is read, and compared with another."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from ledger.domain.common.values import Value
from ledger.domain.decisions.promotion_losses import promoted
from ledger.domain.policy.rules import Condition, Level, Policy, Reason, ReviewerRole, Rule
from ledger.domain.requests.segments import MIXED, NO_PRODUCT, Segment
from refund_ledger.presentation import policy_settings as keys
from refund_ledger.presentation.policy_settings import Wording, any_of, day, money, sums, words

Kind = Literal["limits", "approval", "reason", "product", "rules", "promotions", "other"]

# What staff look for in every reason, even where the shop has left it alone.
_ALWAYS_SHOWN = {"position", "order_status", "window_days", "evidence", "return_required", "shipping"}
_ROLES = {"reviewer": "A reviewer", "senior": "A senior", "admin": "An admin"}
_CONDITIONS: Wording = {
    "reason": ("the reason is", any_of),
    "country": ("the country is", " or ".join),
    "customer_tier": ("the customer's tier is", " or ".join),
    "customer_tag": ("the customer is tagged", " or ".join),
    "order_tag": ("the order is tagged", " or ".join),
    "category": ("the product's category is", " or ".join),
    "line_tag": ("the item is tagged", " or ".join),
    "sku": ("the SKU is", " or ".join),
    "placed_from": ("the order was placed on or after", day),
    "placed_until": ("the order was placed on or before", day),
    "value_below": ("the items cost less than", sums),
}


class Setting(NamedTuple):
    label: str
    text: str
    is_shown: bool = True
    phrases: tuple[str, ...] | None = None


class Section(NamedTuple):
    """`name` is the file's own, and tells apart the sections of one kind."""

    kind: Kind
    name: str
    title: str
    settings: list[Setting]


def outline(policy: Policy) -> list[Section]:
    return list(_sections(policy))


def describe_segment(segment: Segment) -> str:
    product = {MIXED: "mixed products", NO_PRODUCT: "uncategorised products"}.get(segment.product)
    return f"“{words(segment.reason)}” on {product or segment.product} in {segment.currency}"


def describe_level(level: Level | None, currency: str) -> str:
    if level is None:
        return "never automatic"
    limit = f"up to {money(level.auto, currency)}"
    return keys.POSITIONS[level.position].replace("within the limits", limit)


def _sections(policy: Policy) -> Iterator[Section]:
    for currency, limits in policy.limits.items():
        amounts = ((label, getattr(limits, key)) for key, label in keys.LIMITS.items())
        settings = [Setting(label, "no limit" if n is None else money(n, currency)) for label, n in amounts]
        yield Section("limits", currency, f"Limits in {currency}", settings)
    approval = [*_role_limits(policy), *_settings(policy.review, keys.REVIEW)]
    yield Section("approval", "review", "Who may approve what", approval)
    for name, reason in policy.reasons.items():
        yield Section("reason", name, f"Reason “{words(name)}”", list(_terms(reason)))
    for name, category in policy.categories.items():
        yield Section("product", name, f"Products in “{name}”", _settings(category, keys.CATEGORY))
    yield Section("rules", "rules", "Rules", [Setting(rule.name, _sentence(rule)) for rule in policy.rules])
    yield Section("promotions", "promotions", "Promotions", list(_promotions(policy)))
    for name, (title, wording) in keys.TABLES.items():
        yield Section("other", name, title, _settings(getattr(policy, name), wording))
    yield Section("other", "general", "General", _settings(policy, keys.GENERAL))
    for name, (title, labels) in keys.PHRASES.items():
        lists = ((label, getattr(getattr(policy, name), key)) for key, label in labels.items())
        settings = [Setting(label, f"{len(phrases):,} listed", phrases=phrases) for label, phrases in lists]
        yield Section("other", name, title, settings)
    for locale, messages in policy.messages.items():
        settings = [Setting(words(name).capitalize(), text) for name, text in messages.items()]
        yield Section("other", f"messages.{locale}", f"Messages to customers ({locale})", settings)


def _settings(table: Value, wording: Wording) -> list[Setting]:
    return [Setting(label, describe(getattr(table, key))) for key, (label, describe) in wording.items()]


def _role_limits(policy: Policy) -> Iterator[Setting]:
    for role in get_args(ReviewerRole):
        limits = policy.review.limits.get(role)
        some = f"up to {sums(limits)}, and no other currency" if limits else "nothing"
        yield Setting(f"{_ROLES[role]} may approve", "any amount" if limits is None else some)


def _terms(reason: Reason) -> Iterator[Setting]:
    usual = Reason()
    for key, (label, describe) in keys.TERMS.items():
        if key in Reason.model_fields:
            value = getattr(reason, key)
            yield Setting(label, describe(value), key in _ALWAYS_SHOWN or value != getattr(usual, key))


def _sentence(rule: Rule) -> str:
    when = _condition(rule.when)
    scope = f"When {when}" if when else "Always"
    exception = f", unless {_condition(rule.unless)}" if rule.unless else ""
    changes = (
        f"{label}: {describe(getattr(rule.set.values, key))}."
        for key, (label, describe) in keys.TERMS.items()
        if key in rule.set.keys
    )
    return f"{scope}{exception}, these terms apply. {' '.join(changes)}"


def _condition(condition: Condition) -> str:
    return " and ".join(
        f"{opening} {describe(value)}"
        for key, (opening, describe) in _CONDITIONS.items()
        if (value := getattr(condition, key))
    )


def _promotions(policy: Policy) -> Iterator[Setting]:
    levels = promoted(policy)
    named = (Segment(each.reason, each.category.casefold(), each.currency) for each in policy.promotions)
    for segment in dict.fromkeys(named):
        lapsed = "lapsed, because the terms that it started from have changed"
        text = describe_level(levels[segment], segment.currency) if segment in levels else lapsed
        yield Setting(describe_segment(segment), text)
