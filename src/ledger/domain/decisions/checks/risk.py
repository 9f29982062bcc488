"""Checks that send an eligible refund to a person."""

from collections.abc import Collection

from ledger.domain.common.money import to_minor
from ledger.domain.decisions.autonomy_levels import level_of, stated_limit
from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.checks.history import (
    in_doubt,
    order_history,
    repeated_claim,
    unrecognised_refund,
)
from ledger.domain.orders.order import MAX_CLOCK_LEAD
from ledger.domain.policy.screening import SUSPICIOUS, THREATS


def auto_limit(given: CheckInput) -> int | None:
    currency = given.order.currency
    if currency not in given.policy.limits:
        return None
    limits = (
        level.auto if (level := level_of(given.policy, segment)) else stated_limit(given.policy, segment)
        for segment in given.segments_touched
    )
    return to_minor(min(limits), currency)


def over_auto_limit(given: CheckInput) -> str | None:
    limit, cumulative = auto_limit(given), given.facts.refunded_before + given.price.amount
    if limit is None:
        return f"{given.order.currency} has no auto limit."
    if cumulative > limit:
        return f"The order's refunds would reach {given.show(cumulative)}; the limit is {given.show(limit)}."
    return None


def review_required(given: CheckInput) -> str | None:
    levels = (level_of(given.policy, segment) or given.rule for segment in given.segments_touched)
    if any(level.position == "hitl" for level in levels):
        return "A person approves every refund for this reason."
    return None


def demoted(given: CheckInput) -> str | None:
    # Each product counts, so adding another kind of item does not get round a demotion.
    for segment in (given.segment, *given.segments_touched):
        if demotion := given.autonomy.demoted.get(segment):
            return f"{segment} was demoted on {demotion.at:%Y-%m-%d}. {demotion.detail}"
    return None


def started_by_staff(given: CheckInput) -> str | None:
    name = given.request.started_by
    return f"{name} started it, so someone else must approve it." if name else None


def frequent_refunds(given: CheckInput) -> str | None:
    rules = given.policy.customers
    if given.facts.recent_auto_refunds >= rules.max_auto_refunds:
        return f"The customer has had {rules.max_auto_refunds} auto refunds in {rules.window_days} days."
    return None


def daily_budget(given: CheckInput) -> str | None:
    budget = given.policy.daily_budget(given.order.currency)
    if budget is not None and given.facts.auto_today + given.price.amount > budget:
        return f"{given.show(given.facts.auto_today)} of today's {given.show(budget)} is spent."
    return None


def irreversible(given: CheckInput) -> str | None:
    lines = [line.line_id for line in given.lines if line.is_irreversible]
    return f"Cannot be taken back: {', '.join(lines[:10])}." if lines else None


def chargeback_threat(given: CheckInput) -> str | None:
    return _signalled(given, THREATS)


def suspicious_input(given: CheckInput) -> str | None:
    return _signalled(given, SUSPICIOUS)


def needs_person(given: CheckInput) -> str | None:
    return _signalled(given, set(given.request.signals) - THREATS - SUSPICIOUS)


def _signalled(given: CheckInput, kinds: Collection[str]) -> str | None:
    found = [signal.replace("_", " ") for signal in given.request.signals if signal in kinds]
    return f"The conversation was marked: {', '.join(found)}." if found else None


def low_confidence(given: CheckInput) -> str | None:
    confidence = given.request.assessment.confidence if given.request.assessment else None
    if confidence is not None and confidence < given.policy.guardrails.min_confidence:
        return f"The agent's confidence is {confidence}."
    return None


def amount_only(given: CheckInput) -> str | None:
    if not (given.request.items or given.request.shipping or given.rule.amount_only):
        return "The proposal names a sum and no items."
    if (
        given.request.shipping
        and not given.request.items
        and all(map(given.is_restricted, given.order.lines))
    ):
        return "The proposal names shipping and no items, and this reason excludes every item of the order."
    return None


def additional_refund(given: CheckInput) -> str | None:
    return "The agent says that this is another refund, not a repeat." if given.request.additional else None


def fact_missing(given: CheckInput) -> str | None:
    order = given.order
    if given.rule.requires and order.promised_by is None:
        return "The order has no promised delivery date."
    if given.rule.requires == "late" and order.status == "delivered" and order.delivered_at is None:
        return "The order has no delivery date."
    if not all(line.category for line in given.lines) and _a_category_could_matter(given):
        return "A line has no category, and the policy restricts some."
    if any(p.capture_unconfirmed and p.reference not in given.state.captures for p in order.payments):
        return "The shop does not know whether the payment was captured, and its provider has not said."
    return None


def _a_category_could_matter(given: CheckInput) -> bool:
    currency, cumulative = given.order.currency, given.facts.refunded_before + given.price.amount
    return bool(given.rule.excluded_categories) or any(
        rule.excluded or (currency in rule.auto and cumulative > to_minor(rule.auto[currency], currency))
        for rule in given.policy.categories.values()
    )


def date_in_the_future(given: CheckInput) -> str | None:
    """A window that starts next year would never close."""
    for name, moment in (("placed", given.order.placed_at), ("delivered", given.order.delivered_at)):
        if moment and moment > given.now + MAX_CLOCK_LEAD:
            return f"The shop says that the order was {name} on {moment:%Y-%m-%d}, which is still to come."
    return None


def goods_have_left(given: CheckInput) -> str | None:
    """Shops put an order on hold or cancel it when a payment is disputed, long after it was sent."""
    if given.state.goods_left and given.order.status in ("pending", "cancelled"):
        return f"The order is {given.order.status}, but its goods had been sent."
    return None


def order_changed(given: CheckInput) -> str | None:
    for key, raised in given.state.discrepancies.items():
        if raised.kind == "order_changed" and key not in given.state.resolved:
            return raised.detail
    return None


def order_unconfirmed(given: CheckInput) -> str | None:
    return "The shop's order source did not give this order." if given.facts.order_unconfirmed else None


def fraud_warning(given: CheckInput) -> str | None:
    return "The card's issuer reported this payment as fraud." if given.state.fraud_warnings else None


def paused(given: CheckInput) -> str | None:
    return "Payouts are paused." if given.facts.paused else None


RISK_CHECKS = (
    over_auto_limit,
    review_required,
    demoted,
    started_by_staff,
    frequent_refunds,
    daily_budget,
    irreversible,
    chargeback_threat,
    suspicious_input,
    needs_person,
    low_confidence,
    amount_only,
    additional_refund,
    fact_missing,
    date_in_the_future,
    goods_have_left,
    in_doubt,
    order_history,
    repeated_claim,
    unrecognised_refund,
    order_changed,
    order_unconfirmed,
    fraud_warning,
    paused,
)
