"""The policy files that we accept: each setting's limits, and the checks across settings.

A new setting goes in its model in `rules`, with a default, and here, with its limits.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from importlib.resources import files
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field

from ledger.domain.common.errors import BadInput, naming
from ledger.domain.common.formats import Accepting, Document
from ledger.domain.common.money import Currency, to_minor
from ledger.domain.common.values import (
    AnyCase,
    Count,
    Flag,
    Id,
    Label,
    Method,
    Value,
    Whole,
    parse,
    require_unique,
)
from ledger.domain.orders.order_format import AcceptedStatus, Country
from ledger.domain.orders.provider import MANUAL, Traits
from ledger.domain.policy import rules
from ledger.domain.policy.messages import check_messages
from ledger.domain.policy.rules import Policy, Position, ReviewerRole

MAX_POLICY_CHARACTERS = 1_000_000
MAX_RULES = 1_000

Sum = Annotated[Decimal, Field(ge=0)]
Sums = dict[Currency, Sum]
Period = Annotated[Decimal, Field(gt=0, le=100_000)]
Rate = Annotated[Decimal, Field(ge=0, le=1)]
Fraction = Annotated[Decimal, Field(ge=Decimal("1e-12"), le=Decimal("0.9999"))]
Target = Annotated[Decimal, Field(ge=Decimal("0.5"), le=Decimal("0.9999"))]
Choices = Annotated[tuple[Id, ...], Field(min_length=1, max_length=10_000)]
Day = Annotated[date, Field(ge=date(1990, 1, 1), le=date(2200, 1, 1))]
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
        max_customers_per_mark=Annotated[Count, Field(gt=0, le=100)],
    ),
]
_REASON_KEYS: dict[str, object] = {
    "order_status": tuple[AcceptedStatus, ...],
    "position": Annotated[Position, AnyCase],
    "auto": Sums,
    "window_days": Count | None,
    "window_days_by_tier": dict[Id, Count],
    "window_waived_by": tuple[Id, ...],
    "evidence": tuple[Id, ...],
    "requires": rules.Requirement | None,
    "max_percent": Annotated[int, Field(strict=True, gt=0, le=100), Whole] | None,
    "amount_only": Flag,
    "shipping": rules.ShippingRule,
    "whole_order": Flag,
    "return_required": Flag,
    "allow_final_sale": Flag,
    "excluded_categories": tuple[Id, ...],
    "refund_to": tuple[Method, ...],
    "description": Label | None,
    "eligible": Flag,
    "window_from": Annotated[rules.WindowStart, AnyCase],
    "window_until": Day | None,
    "restocking_percent": Annotated[Decimal, Field(ge=0, le=100)],
    "return_fee": Sums,
    "max_amount": Sums,
    "shipping_only": Flag,
    "pay_within_days": Annotated[Count, Field(gt=0)] | None,
}
_Reason = Annotated[rules.Reason, Accepting(**_REASON_KEYS)]
_Terms = Annotated[rules.Terms, Accepting(**_REASON_KEYS, final_sale=Flag, irreversible=Flag)]
_Condition = Annotated[
    rules.Condition,
    Accepting(
        reason=Choices,
        country=Annotated[tuple[Country, ...], Field(min_length=1)],
        customer_tier=Choices,
        customer_tag=Choices,
        order_tag=Choices,
        category=Choices,
        line_tag=Choices,
        sku=Choices,
        placed_from=Day | None,
        placed_until=Day | None,
        value_below=Sums,
    ),
]


class _RuleFormat(Value):
    name: Id
    when: _Condition = rules.Condition()
    unless: _Condition | None = None
    set: _Terms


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
_Returns = Annotated[
    rules.Returns, Accepting(quote_minutes=Period, rma_days=Period, assume_delivered_days=Count | None)
]
_Audit = Annotated[
    rules.Audit,
    Accepting(
        hotl=Rate,
        autonomous=Rate,
        minimum=Count,
        due_days=Annotated[Count, Field(ge=1, le=365)],
        max_overdue=Count,
    ),
]
_AutonomyRules = Annotated[
    rules.AutonomyRules,
    Accepting(
        accuracy=Target,
        confidence=Target,
        category_accuracy=Target,
        least_cap=Annotated[Count, Field(ge=1)],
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
        fees=Account,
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
            allow_test_orders=Flag,
            shadow=Flag,
            limits=dict[Currency, _Limits],
            customers=_Customers,
            reasons=dict[Id, _Reason],
            categories=dict[Id, _Category],
            rules=tuple[rules.Rule, ...],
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
            default_locale=Id | None,
            messages=dict[Id, dict[Id, Label]],
        ),
    ]


def parse_policy(text: str, traits: Mapping[str, Traits] | None = None) -> Policy:
    """`traits` say which providers cannot be a `refund_to`."""
    if len(text) > MAX_POLICY_CHARACTERS:
        raise BadInput(f"a policy may have at most {MAX_POLICY_CHARACTERS:,} characters")
    try:
        data = tomllib.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"not valid TOML{_in_which_rule(text, str(error))}: {error}") from None
    except InvalidOperation:
        raise BadInput("not valid TOML: a number is out of range") from None
    policy = parse(PolicyFormat, data | {"rules": _parse_rules(data.get("rules", []))}).root
    if not policy.reasons:
        raise BadInput("reasons: a policy needs at least one, such as [reasons.damaged]")
    require_unique("categories", (name.casefold() for name in policy.categories))
    if policy.accounting.time_zone != "UTC" and policy.accounting.time_zone not in available_timezones():
        raise BadInput("accounting.time_zone: should be a name such as UTC or Europe/London")
    _check_sums(policy)
    check_refund_methods(policy, traits or {})
    check_messages(policy, {method for _, terms in _all_terms(policy) for method in terms.refund_to})
    return policy


def _parse_rules(entries: object) -> list[rules.Rule]:
    if not isinstance(entries, list) or len(entries) > MAX_RULES:
        raise BadInput(f"rules: should be at most {MAX_RULES:,} tables, each headed [[rules]]")
    parsed = []
    for number, entry in enumerate(entries, start=1):
        try:
            rule = parse(_RuleFormat, entry)
            changes = rules.Changes(keys=tuple(entry["set"]), values=rule.set)
            parsed.append(rules.Rule(name=rule.name, when=rule.when, unless=rule.unless, set=changes))
            _check_rule(parsed[-1])
        except BadInput as error:
            name = entry.get("name") if isinstance(entry, dict) else None
            raise BadInput(f"{_rule(name) if isinstance(name, str) else f'rule {number}'}: {error}") from None
    require_unique("rules.name", (rule.name for rule in parsed))
    return parsed


def _check_rule(rule: rules.Rule) -> None:
    if not rule.set.keys:
        raise BadInput("set: changes nothing")
    if rule.unless == rules.Condition():
        raise BadInput("unless: names no condition, so the rule would never apply")
    for key, condition in (("when", rule.when), ("unless", rule.unless or rules.Condition())):
        first, last = condition.placed_from, condition.placed_until
        if first and last and first > last:
            raise BadInput(f"{key}.placed_from: {first} is after placed_until, {last}")
    for currency, fee in rule.set.values.return_fee.items():
        if fee and fee >= (price := rule.when.value_below.get(currency, fee + 1)):
            raise BadInput(f"set.return_fee.{currency}: {fee} is above the price of every item below {price}")


def _rule(name: str) -> str:
    return f"rule {name[:100]!r}"


def _in_which_rule(text: str, complaint: str) -> str:
    """TOML itself refuses a date such as 2026-02-30, and says only on which line."""
    place = re.search(r"at line (\d+)", complaint)
    tables = re.split(
        r"(?m)^(?=\s*\[(?!rules\.))", "\n".join(text.splitlines()[: int(place[1])]) if place else ""
    )
    name = re.match(
        r"""\s*\[\[rules\]\].*?^\s*name\s*=\s*["'](.*?)["']""", tables[-1], re.DOTALL | re.MULTILINE
    )
    return f" in {_rule(name[1])}" if name else ""


def _all_terms(policy: Policy) -> Iterator[tuple[str, rules.Reason]]:
    yield from ((f"reasons.{name}", reason) for name, reason in policy.reasons.items())
    yield from ((f"{_rule(rule.name)}: set", rule.set.values) for rule in policy.rules)


def check_refund_methods(policy: Policy, traits: Mapping[str, Traits]) -> None:
    for name, reason in _all_terms(policy):
        for index, method in enumerate(reason.refund_to):
            advice = f"{name}.refund_to.{index}: should be a method such as store_credit"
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
        with naming(field):
            to_minor(amount, currency)


def _auto_limits(policy: Policy) -> Iterator[tuple[str, str, Decimal]]:
    for currency, limits in policy.limits.items():
        yield f"limits.{currency}.auto", currency, limits.auto
    categories = ((f"categories.{name}", category) for name, category in policy.categories.items())
    for name, sums in (
        (name, each.auto) for group in (_all_terms(policy), categories) for name, each in group
    ):
        for currency, amount in sums.items():
            yield f"{name}.auto.{currency}", currency, amount
    for index, promotion in enumerate(policy.promotions):
        yield f"promotions.{index}.becomes.auto", promotion.currency, promotion.becomes.auto


def _other_sums(policy: Policy) -> Iterator[tuple[str, str, Decimal]]:
    for currency, limits in policy.limits.items():
        yield f"limits.{currency}.always_review", currency, limits.always_review or Decimal(0)
        yield f"limits.{currency}.daily_auto", currency, limits.daily_auto or Decimal(0)
    for name, terms in _all_terms(policy):
        for key, sums in (("return_fee", terms.return_fee), ("max_amount", terms.max_amount)):
            yield from ((f"{name}.{key}.{currency}", currency, amount) for currency, amount in sums.items())
    for rule in policy.rules:
        for condition in filter(None, (rule.when, rule.unless)):
            for currency, amount in condition.value_below.items():
                yield f"{_rule(rule.name)}: value_below.{currency}", currency, amount
    for currency, amount in policy.review.two_people_above.items():
        yield f"review.two_people_above.{currency}", currency, amount
    for role, sums in policy.review.limits.items():
        for currency, amount in sums.items():
            yield f"review.limits.{role}.{currency}", currency, amount
