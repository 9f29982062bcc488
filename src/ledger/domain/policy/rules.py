"""The shop's policy: TOML that is validated, published as a numbered version and named in each decision."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import timedelta
from decimal import Decimal, InvalidOperation
from importlib.resources import files
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import Currency, to_minor
from ledger.domain.common.values import AnyCase, Count, Flag, Id, Label, Method, Value, parse
from ledger.domain.orders.order import OrderStatus, require_unique
from ledger.domain.orders.provider import MANUAL, Traits

MAX_POLICY_CHARACTERS = 1_000_000

Position = Literal["assisted", "hitl", "hotl", "autonomous"]
ReviewerRole = Literal["reviewer", "senior", "admin"]
Sum = Annotated[Decimal, Field(ge=0)]
Sums = dict[Currency, Sum]
Period = Annotated[Decimal, Field(gt=0, le=100_000)]
Rate = Annotated[Decimal, Field(ge=0, le=1)]
Fraction = Annotated[Decimal, Field(ge=Decimal("1e-12"), le=Decimal("0.9999"))]
Target = Annotated[Decimal, Field(ge=Decimal("0.5"), le=Decimal("0.9999"))]
Phrases = Annotated[tuple[Id, ...], Field(max_length=2_000)]

_DEFAULT_PHRASES = tomllib.loads(
    files("ledger.domain.policy").joinpath("default_phrases.toml").read_text("utf-8")
)


def _default_phrases(table: str, name: str) -> tuple[str, ...]:
    return tuple(_DEFAULT_PHRASES[table][name])


def hours(count: Decimal) -> timedelta:
    return timedelta(milliseconds=int(count * 3_600_000))


class Limits(Value):
    auto: Sum
    always_review: Sum | None = None
    daily_auto: Sum | None = None


class Customers(Value):
    window_days: Count = 30
    max_auto_refunds: Count = 3
    max_failed_proposals: Annotated[Count, Field(gt=0)] = 5


class Reason(Value):
    order_status: tuple[OrderStatus, ...] = ("delivered",)
    position: Annotated[Position, AnyCase] = "hitl"
    auto: Sums = Field(default_factory=dict)
    window_days: Count | None = None
    window_days_by_tier: dict[Id, Count] = Field(default_factory=dict)
    window_waived_by: tuple[Id, ...] = ()
    evidence: tuple[Id, ...] = ()
    requires: Literal["late", "undelivered"] | None = None
    max_percent: Annotated[int, Field(strict=True, gt=0, le=100)] | None = None
    amount_only: Flag = False
    shipping: Literal["on_request", "never", "with_whole_order"] = "on_request"
    whole_order: Flag = False
    return_required: Flag = False
    allow_final_sale: Flag = False
    excluded_categories: tuple[Id, ...] = ()
    refund_to: tuple[Method, ...] = ()


class Category(Value):
    auto: Sums = Field(default_factory=dict)
    excluded: Flag = False


class Review(Value):
    remind_hours: Period = Decimal(24)
    expire_hours: Period | None = None
    two_people_above: Sums = Field(default_factory=dict)
    limits: dict[ReviewerRole, Sums] = Field(default_factory=dict)


class Returns(Value):
    quote_minutes: Period = Decimal(15)
    rma_days: Period = Decimal(30)


class Audit(Value):
    hotl: Rate = Decimal("0.20")
    autonomous: Rate = Decimal("0.02")
    minimum: Count = 5


class AutonomyRules(Value):
    """What it takes to earn autonomy, and to lose it."""

    accuracy: Target = Decimal("0.95")
    confidence: Target = Decimal("0.95")
    mature_days: Annotated[Count, Field(le=365)] = 30
    step: Annotated[Decimal, Field(gt=1, le=10)] = Decimal(2)
    max_chargeback_rate: Fraction = Decimal("0.01")
    max_complaint_rate: Fraction = Decimal("0.03")
    max_reversal_rate: Fraction = Decimal("0.02")
    max_drift: Fraction = Decimal("0.2")
    max_growth: Annotated[Decimal, Field(gt=1, le=1_000)] = Decimal(3)
    alarm_level: Fraction = Decimal("0.0001")


class Classifier(Value):
    recall: Target = Decimal("0.95")
    review_share: Annotated[Rate, Field(ge=Decimal("0.01"))] = Decimal("0.1")
    escalate_above: Rate = Decimal("0.5")


class Level(Value):
    position: Annotated[Position, AnyCase]
    auto: Sum


class Promotion(Value):
    reason: Id
    category: Label
    currency: Currency
    was: Level
    becomes: Level


class Screening(Value):
    """Each list's name is the signal that it raises."""

    injection: Phrases = _default_phrases("screening", "injection")
    off_topic: Phrases = _default_phrases("screening", "off_topic")
    wants_person: Phrases = _default_phrases("screening", "wants_person")
    hostile: Phrases = _default_phrases("screening", "hostile")
    chargeback: Phrases = _default_phrases("screening", "chargeback")
    legal: Phrases = _default_phrases("screening", "legal")
    medical: Phrases = _default_phrases("screening", "medical")
    safety: Phrases = _default_phrases("screening", "safety")
    disputes_return: Phrases = _default_phrases("screening", "disputes_return")


class Replies(Value):
    paid: Phrases = _default_phrases("replies", "paid")
    promised: Phrases = _default_phrases("replies", "promised")
    forbidden: Phrases = ()
    contact_details: tuple[Id, ...] = ()


class Guardrails(Value):
    max_tool_calls: Count = 30
    max_requests_per_hour: Count = 120
    max_guest_attempts: Count = 5
    min_confidence: Rate = Decimal("0.6")


def _account(name: str) -> str:
    if not re.fullmatch(r"\w+(?:[:. /-]\w+)*", name):
        raise ValueError("should be words joined by single colons, spaces, dots, slashes or hyphens")
    return name


Account = Annotated[Id, AfterValidator(_account)]


class Accounting(Value):
    time_zone: Id = "UTC"
    net: Account = "revenue:refunds"
    tax: Account = "liabilities:sales tax"
    shipping: Account = "revenue:shipping refunds"
    liability: Account = "liabilities:refunds payable"
    overpayments: Account = "liabilities:overpayments"
    made_elsewhere: Account = "revenue:refunds made elsewhere"
    disputes: Account = "expenses:disputes"
    cash: Account = "assets"
    cash_by_provider: dict[Id, Account] = Field(default_factory=dict)
    credit: Account = "liabilities:customer credit"
    credit_by_method: dict[Id, Account] = Field(default_factory=dict)


class Policy(Value):
    require_session: Flag = False
    limits: dict[Currency, Limits] = Field(default_factory=dict)
    customers: Customers = Customers()
    reasons: dict[Id, Reason] = Field(default_factory=dict)
    categories: dict[Id, Category] = Field(default_factory=dict)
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

    def daily_budget(self, currency: str) -> int | None:
        budget = self.limits[currency].daily_auto if currency in self.limits else None
        return None if budget is None else to_minor(budget, currency)

    def category(self, name: str | None) -> Category:
        """Shops spell categories freely, and a missed exclusion would pay out, so case is ignored."""
        wanted = (name or "").casefold()
        return next((rule for key, rule in self.categories.items() if key.casefold() == wanted), _NO_RULE)


_NO_RULE = Category()


def parse_policy(text: str, traits: Mapping[str, Traits] | None = None) -> Policy:
    """`traits` say which providers cannot be a `refund_to`."""
    if len(text) > MAX_POLICY_CHARACTERS:
        raise BadInput(f"a policy may have at most {MAX_POLICY_CHARACTERS:,} characters")
    try:
        data = tomllib.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"not valid TOML: {error}") from None
    except InvalidOperation:
        raise BadInput("not valid TOML: a number is out of range") from None
    policy = parse(Policy, data)
    if not policy.reasons:
        raise BadInput("reasons: a policy needs at least one, such as [reasons.damaged]")
    require_unique("categories", (name.casefold() for name in policy.categories))
    if policy.accounting.time_zone != "UTC" and policy.accounting.time_zone not in available_timezones():
        raise BadInput("accounting.time_zone: should be a name such as UTC or Europe/London")
    _check_sums(policy)
    check_refund_methods(policy, traits or {})
    return policy


def check_refund_methods(policy: Policy, traits: Mapping[str, Traits]) -> None:
    for name, reason in policy.reasons.items():
        for index, method in enumerate(reason.refund_to):
            advice = f"reasons.{name}.refund_to.{index}: should be a method such as store_credit"
            if method == MANUAL:
                raise BadInput(advice)
            if method in traits and traits[method].own_payments_only:
                raise BadInput(f"{advice}. {method.capitalize()} refunds only its own payments")


def default_policy_text() -> str:
    return files("ledger.domain.policy").joinpath("default_policy.toml").read_text(encoding="utf-8")


def _check_sums(policy: Policy) -> None:
    for field, currency, amount in _auto_limits(policy):
        if currency not in policy.limits:
            raise BadInput(f"{field}: there is no [limits.{currency}], so {currency} is never automatic")
        ceiling = policy.limits[currency].always_review
        if ceiling is not None and amount > ceiling:
            raise BadInput(f"{field}: {amount} is above limits.{currency}.always_review, {ceiling}")
        if amount > policy.review.two_people_above.get(currency, amount):
            raise BadInput(f"{field}: {amount} is above review.two_people_above.{currency}")
    for field, currency, amount in (*_auto_limits(policy), *_other_sums(policy)):
        try:
            to_minor(amount, currency)
        except BadInput as error:
            raise BadInput(f"{field}: {error}") from None


def _auto_limits(policy: Policy) -> Iterator[tuple[str, str, Decimal]]:
    for currency, limits in policy.limits.items():
        yield f"limits.{currency}.auto", currency, limits.auto
    for section, rules in (("reasons", policy.reasons), ("categories", policy.categories)):
        for name, rule in rules.items():
            for currency, amount in rule.auto.items():
                yield f"{section}.{name}.auto.{currency}", currency, amount
    for index, promotion in enumerate(policy.promotions):
        yield f"promotions.{index}.becomes.auto", promotion.currency, promotion.becomes.auto


def _other_sums(policy: Policy) -> Iterator[tuple[str, str, Decimal]]:
    for currency, limits in policy.limits.items():
        yield f"limits.{currency}.always_review", currency, limits.always_review or Decimal(0)
        yield f"limits.{currency}.daily_auto", currency, limits.daily_auto or Decimal(0)
    for currency, amount in policy.review.two_people_above.items():
        yield f"review.two_people_above.{currency}", currency, amount
    for role, sums in policy.review.limits.items():
        for currency, amount in sums.items():
            yield f"review.limits.{role}.{currency}", currency, amount
