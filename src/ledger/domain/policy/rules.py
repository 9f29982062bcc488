"""The shop's policy, which is published as a numbered version and named in each decision.

Events hold these models, so they have defaults and no limits. Those are in `policy_file`.
"""

import tomllib
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from importlib.resources import files
from typing import Literal

from pydantic import Field

from ledger.domain.common.money import to_minor
from ledger.domain.common.values import Value
from ledger.domain.orders.order import OrderStatus

Position = Literal["assisted", "hitl", "hotl", "autonomous"]
ReviewerRole = Literal["reviewer", "senior", "admin"]
Requirement = Literal["late", "undelivered"]
ShippingRule = Literal["on_request", "never", "with_whole_order", "standard_with_whole_order"]
WindowStart = Literal["delivery", "last_delivery", "order"]
Sums = dict[str, Decimal]  # by currency

_DEFAULT_PHRASES = tomllib.loads(
    files("ledger.domain.policy").joinpath("default_phrases.toml").read_text("utf-8")
)


def _default_phrases(table: str, name: str) -> tuple[str, ...]:
    return tuple(_DEFAULT_PHRASES[table][name])


def hours(count: Decimal) -> timedelta:
    return timedelta(milliseconds=int(count * 3_600_000))


class Limits(Value):
    auto: Decimal
    always_review: Decimal | None = None
    daily_auto: Decimal | None = None


class Customers(Value):
    window_days: int = 30
    max_auto_refunds: int = 3
    max_failed_proposals: int = 5
    max_customers_per_mark: int = 20


class Reason(Value):
    order_status: tuple[OrderStatus, ...] = ("delivered",)
    position: Position = "hitl"
    auto: Sums = Field(default_factory=dict)
    window_days: int | None = None
    window_days_by_tier: dict[str, int] = Field(default_factory=dict)
    window_waived_by: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    requires: Requirement | None = None
    max_percent: int | None = None
    amount_only: bool = False
    shipping: ShippingRule = "on_request"
    whole_order: bool = False
    return_required: bool = False
    allow_final_sale: bool = False
    excluded_categories: tuple[str, ...] = ()
    refund_to: tuple[str, ...] = ()
    description: str | None = None
    eligible: bool = True
    window_from: WindowStart = "delivery"
    window_until: date | None = None
    restocking_percent: Decimal = Decimal(0)
    return_fee: Sums = Field(default_factory=dict)
    max_amount: Sums = Field(default_factory=dict)
    shipping_only: bool = False
    pay_within_days: int | None = None


class Terms(Reason):
    """A reason as it stands for one line."""

    final_sale: bool = False
    irreversible: bool = False

    @property
    def bars_as_final_sale(self) -> bool:
        return self.final_sale and not self.allow_final_sale


class Condition(Value):
    """Every key must match, and any value of a list. An empty one asks nothing."""

    reason: tuple[str, ...] = ()
    country: tuple[str, ...] = ()
    customer_tier: tuple[str, ...] = ()
    customer_tag: tuple[str, ...] = ()
    order_tag: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    line_tag: tuple[str, ...] = ()
    sku: tuple[str, ...] = ()
    placed_from: date | None = None
    placed_until: date | None = None
    value_below: Sums = Field(default_factory=dict)


class Changes(Value):
    """Only the `keys` of `values` are changed."""

    keys: tuple[str, ...]
    values: Terms


class Rule(Value):
    name: str
    when: Condition = Condition()
    unless: Condition | None = None
    set: Changes

    def narrowed(self, name: str, key: str, value: str, **changes: object) -> Iterator["Rule"]:
        """A rule that makes other changes, where this one applies and `key` is `value` as well."""
        wanted = getattr(self.when, key)
        if not wanted or value.casefold() in map(str.casefold, wanted):
            when = self.when.model_copy(update={key: (value,)})
            changed = Changes(keys=tuple(changes), values=Terms.model_validate(changes))
            yield Rule(name=name, when=when, unless=self.unless, set=changed)


class Category(Value):
    auto: Sums = Field(default_factory=dict)
    excluded: bool = False


class Review(Value):
    remind_hours: Decimal = Decimal(24)
    expire_hours: Decimal | None = None
    two_people_above: Sums = Field(default_factory=dict)
    limits: dict[ReviewerRole, Sums] = Field(default_factory=dict)


class Returns(Value):
    quote_minutes: Decimal = Decimal(15)
    rma_days: Decimal = Decimal(30)
    assume_delivered_days: int | None = None


class Audit(Value):
    hotl: Decimal = Decimal("0.20")
    autonomous: Decimal = Decimal("0.02")
    minimum: int = 5
    due_days: int = 14
    max_overdue: int = 4


class AutonomyRules(Value):
    """What it takes to earn autonomy, and to lose it."""

    accuracy: Decimal = Decimal("0.95")
    confidence: Decimal = Decimal("0.95")
    category_accuracy: Decimal = Decimal("0.75")
    mature_days: int = 30
    step: Decimal = Decimal(2)
    max_chargeback_rate: Decimal = Decimal("0.01")
    max_complaint_rate: Decimal = Decimal("0.03")
    max_reversal_rate: Decimal = Decimal("0.02")
    max_drift: Decimal = Decimal("0.2")
    max_growth: Decimal = Decimal(3)
    least_cap: int = 5
    alarm_level: Decimal = Decimal("0.0001")


class Classifier(Value):
    recall: Decimal = Decimal("0.95")
    review_share: Decimal = Decimal("0.1")
    escalate_above: Decimal = Decimal("0.5")


class Level(Value):
    position: Position
    auto: Decimal


class Promotion(Value):
    reason: str
    category: str
    currency: str
    was: Level
    becomes: Level


class Screening(Value):
    """Each list's name is the signal that it raises."""

    injection: tuple[str, ...] = _default_phrases("screening", "injection")
    off_topic: tuple[str, ...] = _default_phrases("screening", "off_topic")
    wants_person: tuple[str, ...] = _default_phrases("screening", "wants_person")
    hostile: tuple[str, ...] = _default_phrases("screening", "hostile")
    chargeback: tuple[str, ...] = _default_phrases("screening", "chargeback")
    legal: tuple[str, ...] = _default_phrases("screening", "legal")
    medical: tuple[str, ...] = _default_phrases("screening", "medical")
    safety: tuple[str, ...] = _default_phrases("screening", "safety")
    disputes_return: tuple[str, ...] = _default_phrases("screening", "disputes_return")


class Replies(Value):
    paid: tuple[str, ...] = _default_phrases("replies", "paid")
    promised: tuple[str, ...] = _default_phrases("replies", "promised")
    forbidden: tuple[str, ...] = ()
    contact_details: tuple[str, ...] = ()


class Guardrails(Value):
    max_tool_calls: int = 30
    max_requests_per_hour: int = 120
    max_guest_attempts: int = 5
    min_confidence: Decimal = Decimal("0.6")


class Accounting(Value):
    time_zone: str = "UTC"
    net: str = "revenue:refunds"
    tax: str = "liabilities:sales tax"
    shipping: str = "revenue:shipping refunds"
    liability: str = "liabilities:refunds payable"
    overpayments: str = "liabilities:overpayments"
    fees: str = "revenue:return fees"
    made_elsewhere: str = "revenue:refunds made elsewhere"
    disputes: str = "expenses:disputes"
    cash: str = "assets"
    cash_by_provider: dict[str, str] = Field(default_factory=dict)
    credit: str = "liabilities:customer credit"
    credit_by_method: dict[str, str] = Field(default_factory=dict)


class Policy(Value):
    require_session: bool = False
    allow_test_orders: bool = False
    shadow: bool = False
    limits: dict[str, Limits] = Field(default_factory=dict)
    customers: Customers = Customers()
    reasons: dict[str, Reason] = Field(default_factory=dict)
    categories: dict[str, Category] = Field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    review: Review = Review()
    returns: Returns = Returns()
    audit: Audit = Audit()
    autonomy: AutonomyRules = AutonomyRules()
    classifier: Classifier = Classifier()
    promotions: tuple[Promotion, ...] = ()
    accounting: Accounting = Accounting()
    screening: Screening = Screening()
    replies: Replies = Replies()
    guardrails: Guardrails = Guardrails()
    default_locale: str | None = None
    messages: dict[str, dict[str, str]] = Field(default_factory=dict)  # by locale, only what the shop changed

    @cached_property
    def all_rules(self) -> list[Rule]:
        """In order. The keys that are shorthand for rules come before the rules themselves.

        A reason that only a rule can make eligible has its exclusions again after them. Otherwise the
        rule that opens it would lift them all.
        """
        nothing = Changes(keys=(), values=Terms())
        rules: list[Rule] = []
        last: list[Rule] = []
        for name, reason in self.reasons.items():
            within = Rule(name=f"reasons.{name}", when=Condition(reason=(name,)), set=nothing)
            rules += _shorthand(within, reason)
            if not reason.eligible:
                last += [*_exclusions(within, reason), *self._excluded_categories(within)]
        rules += self._excluded_categories(Rule(name="", set=nothing))
        for rule in self.rules:
            rules += [rule, *_shorthand(rule, rule.set.values)]
        return rules + last

    def _excluded_categories(self, within: Rule) -> Iterator[Rule]:
        for name, category in self.categories.items():
            if category.excluded:
                yield from within.narrowed(f"categories.{name}.excluded", "category", name, eligible=False)

    def spelling_of(self, reason: str) -> str:
        """The policy's own name for a reason that was given in another letter case."""
        alike = [name for name in self.reasons if name.casefold() == reason.casefold()]
        return alike[0] if len(alike) == 1 else reason

    def daily_budget(self, currency: str) -> int | None:
        budget = self.limits[currency].daily_auto if currency in self.limits else None
        return None if budget is None else to_minor(budget, currency)

    def category(self, name: str | None) -> Category:
        """Shops spell categories freely, and a missed exclusion would pay out, so case is ignored."""
        wanted = (name or "").casefold()
        return next((rule for key, rule in self.categories.items() if key.casefold() == wanted), _NO_RULE)


def _shorthand(within: Rule, keys: Reason) -> Iterator[Rule]:
    for tier, days in keys.window_days_by_tier.items():
        yield from within.narrowed(
            f"{within.name}.window_days_by_tier", "customer_tier", tier, window_days=days
        )
    yield from _exclusions(within, keys)


def _exclusions(within: Rule, keys: Reason) -> Iterator[Rule]:
    for category in keys.excluded_categories:
        yield from within.narrowed(f"{within.name}.excluded_categories", "category", category, eligible=False)


_NO_RULE = Category()
