"""The policy files that we accept: each setting's limits, and the checks across settings.

A new setting goes in its model in `rules`, with a default, and here, with its limits.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from decimal import Decimal, InvalidOperation
from importlib.resources import files
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from ledger.domain.common.errors import BadInput
from ledger.domain.common.formats import Accepting, Document
from ledger.domain.common.money import Currency, to_minor
from ledger.domain.common.values import AnyCase, Count, Flag, Id, Label, Method, parse, require_unique
from ledger.domain.orders.order_format import AcceptedStatus
from ledger.domain.orders.provider import MANUAL, Traits
from ledger.domain.policy import rules
from ledger.domain.policy.rules import Policy, Position, ReviewerRole

MAX_POLICY_CHARACTERS = 1_000_000

Sum = Annotated[Decimal, Field(ge=0)]
Sums = dict[Currency, Sum]
Period = Annotated[Decimal, Field(gt=0, le=100_000)]
Rate = Annotated[Decimal, Field(ge=0, le=1)]
Fraction = Annotated[Decimal, Field(ge=Decimal("1e-12"), le=Decimal("0.9999"))]
Target = Annotated[Decimal, Field(ge=Decimal("0.5"), le=Decimal("0.9999"))]
Phrases = Annotated[tuple[Id, ...], Field(max_length=2_000)]


def _account(name: str) -> str:
    if not re.fullmatch(r"\w+(?:[:. /-]\w+)*", name):
        raise ValueError("should be words joined by single colons, spaces, dots, slashes or hyphens")
    return name


Account = Annotated[Id, AfterValidator(_account)]

_Limits = Annotated[rules.Limits, Accepting(auto=Sum, always_review=Sum | None, daily_auto=Sum | None)]
_Customers = Annotated[
    rules.Customers,
    Accepting(
        window_days=Count,
        max_auto_refunds=Count,
        max_failed_proposals=Annotated[Count, Field(gt=0)],
    ),
]
_Reason = Annotated[
    rules.Reason,
    Accepting(
        order_status=tuple[AcceptedStatus, ...],
        position=Annotated[Position, AnyCase],
        auto=Sums,
        window_days=Count | None,
        window_days_by_tier=dict[Id, Count],
        window_waived_by=tuple[Id, ...],
        evidence=tuple[Id, ...],
        requires=rules.Requirement | None,
        max_percent=Annotated[int, Field(strict=True, gt=0, le=100)] | None,
        amount_only=Flag,
        shipping=rules.ShippingRule,
        whole_order=Flag,
        return_required=Flag,
        allow_final_sale=Flag,
        excluded_categories=tuple[Id, ...],
        refund_to=tuple[Method, ...],
    ),
]
_Category = Annotated[rules.Category, Accepting(auto=Sums, excluded=Flag)]
_Review = Annotated[
    rules.Review,
    Accepting(
        remind_hours=Period,
        expire_hours=Period | None,
        two_people_above=Sums,
        limits=dict[ReviewerRole, Sums],
    ),
]
_Returns = Annotated[rules.Returns, Accepting(quote_minutes=Period, rma_days=Period)]
_Audit = Annotated[rules.Audit, Accepting(hotl=Rate, autonomous=Rate, minimum=Count)]
_AutonomyRules = Annotated[
    rules.AutonomyRules,
    Accepting(
        accuracy=Target,
        confidence=Target,
        mature_days=Annotated[Count, Field(le=365)],
        step=Annotated[Decimal, Field(gt=1, le=10)],
        max_chargeback_rate=Fraction,
        max_complaint_rate=Fraction,
        max_reversal_rate=Fraction,
        max_drift=Fraction,
        max_growth=Annotated[Decimal, Field(gt=1, le=1_000)],
        alarm_level=Fraction,
    ),
]
_Classifier = Annotated[
    rules.Classifier,
    Accepting(
        recall=Target,
        review_share=Annotated[Rate, Field(ge=Decimal("0.01"))],
        escalate_above=Rate,
    ),
]
_Level = Annotated[rules.Level, Accepting(position=Annotated[Position, AnyCase], auto=Sum)]
_Promotion = Annotated[
    rules.Promotion,
    Accepting(
        reason=Id,
        category=Label,
        currency=Currency,
        was=_Level,
        becomes=_Level,
    ),
]
_Screening = Annotated[
    rules.Screening,
    Accepting(
        injection=Phrases,
        off_topic=Phrases,
        wants_person=Phrases,
        hostile=Phrases,
        chargeback=Phrases,
        legal=Phrases,
        medical=Phrases,
        safety=Phrases,
        disputes_return=Phrases,
    ),
]
_Replies = Annotated[
    rules.Replies,
    Accepting(
        paid=Phrases,
        promised=Phrases,
        forbidden=Phrases,
        contact_details=tuple[Id, ...],
    ),
]
_Guardrails = Annotated[
    rules.Guardrails,
    Accepting(
        max_tool_calls=Count,
        max_requests_per_hour=Count,
        max_guest_attempts=Count,
        min_confidence=Rate,
    ),
]
_Accounting = Annotated[
    rules.Accounting,
    Accepting(
        time_zone=Id,
        net=Account,
        tax=Account,
        shipping=Account,
        liability=Account,
        overpayments=Account,
        made_elsewhere=Account,
        disputes=Account,
        cash=Account,
        cash_by_provider=dict[Id, Account],
        credit=Account,
        credit_by_method=dict[Id, Account],
    ),
]


class PolicyFormat(Document[Policy]):
    root: Annotated[
        Policy,
        Accepting(
            require_session=Flag,
            limits=dict[Currency, _Limits],
            customers=_Customers,
            reasons=dict[Id, _Reason],
            categories=dict[Id, _Category],
            review=_Review,
            returns=_Returns,
            audit=_Audit,
            autonomy=_AutonomyRules,
            classifier=_Classifier,
            promotions=tuple[_Promotion, ...],
            accounting=_Accounting,
            screening=_Screening,
            replies=_Replies,
            guardrails=_Guardrails,
        ),
    ]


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
    policy = parse(PolicyFormat, data).root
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
    for section, entries in (("reasons", policy.reasons), ("categories", policy.categories)):
        for name, rule in entries.items():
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
