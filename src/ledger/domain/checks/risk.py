"""Checks that send an eligible refund to a person."""

from collections.abc import Collection

from ledger.domain.case import Case
from ledger.domain.checks.history import in_doubt, order_history, repeated_claim, unrecognised_refund
from ledger.domain.levels import level_of, stated_limit
from ledger.domain.money import to_minor
from ledger.domain.order import MAX_CLOCK_LEAD
from ledger.domain.screening import SUSPICIOUS, THREATS


def auto_limit(case: Case) -> int | None:
    currency = case.order.currency
    if currency not in case.policy.limits:
        return None
    limits = (
        level.auto if (level := level_of(case.policy, segment)) else stated_limit(case.policy, segment)
        for segment in case.segments_touched
    )
    return to_minor(min(limits), currency)


def over_auto_limit(case: Case) -> str | None:
    limit, cumulative = auto_limit(case), case.facts.refunded_before + case.price.amount
    if limit is None:
        return f"{case.order.currency} has no auto limit."
    if cumulative > limit:
        return f"The order's refunds would reach {case.show(cumulative)}; the limit is {case.show(limit)}."
    return None


def review_required(case: Case) -> str | None:
    levels = (level_of(case.policy, segment) or case.rule for segment in case.segments_touched)
    if any(level.position == "hitl" for level in levels):
        return "A person approves every refund for this reason."
    return None


def demoted(case: Case) -> str | None:
    # Each product counts, so adding another kind of item does not get round a demotion.
    for segment in (case.segment, *case.segments_touched):
        if demotion := case.autonomy.demoted.get(segment):
            return f"{segment} was demoted on {demotion.at:%Y-%m-%d}. {demotion.detail}"
    return None


def started_by_staff(case: Case) -> str | None:
    name = case.request.started_by
    return f"{name} started it, so someone else must approve it." if name else None


def frequent_refunds(case: Case) -> str | None:
    rules = case.policy.customers
    if case.facts.recent_auto_refunds >= rules.max_auto_refunds:
        return f"The customer has had {rules.max_auto_refunds} auto refunds in {rules.window_days} days."
    return None


def daily_budget(case: Case) -> str | None:
    budget = case.policy.daily_budget(case.order.currency)
    if budget is not None and case.facts.auto_today + case.price.amount > budget:
        return f"{case.show(case.facts.auto_today)} of today's {case.show(budget)} is spent."
    return None


def irreversible(case: Case) -> str | None:
    lines = [line.line_id for line in case.lines if line.is_irreversible]
    return f"Cannot be taken back: {', '.join(lines[:10])}." if lines else None


def chargeback_threat(case: Case) -> str | None:
    return _signalled(case, THREATS)


def suspicious_input(case: Case) -> str | None:
    return _signalled(case, SUSPICIOUS)


def needs_person(case: Case) -> str | None:
    return _signalled(case, set(case.request.signals) - THREATS - SUSPICIOUS)


def _signalled(case: Case, kinds: Collection[str]) -> str | None:
    found = [signal.replace("_", " ") for signal in case.request.signals if signal in kinds]
    return f"The conversation was marked: {', '.join(found)}." if found else None


def low_confidence(case: Case) -> str | None:
    confidence = case.request.assessment.confidence if case.request.assessment else None
    if confidence is not None and confidence < case.policy.guardrails.min_confidence:
        return f"The agent's confidence is {confidence}."
    return None


def amount_only(case: Case) -> str | None:
    if not (case.request.items or case.request.shipping or case.rule.amount_only):
        return "The proposal names a sum and no items."
    if case.request.shipping and not case.request.items and all(map(case.is_restricted, case.order.lines)):
        return "The proposal names shipping and no items, and this reason excludes every item of the order."
    return None


def additional_refund(case: Case) -> str | None:
    return "The agent says that this is another refund, not a repeat." if case.request.additional else None


def fact_missing(case: Case) -> str | None:
    order = case.order
    if case.rule.requires and order.promised_by is None:
        return "The order has no promised delivery date."
    if case.rule.requires == "late" and order.status == "delivered" and order.delivered_at is None:
        return "The order has no delivery date."
    if not all(line.category for line in case.lines) and _a_category_could_matter(case):
        return "A line has no category, and the policy restricts some."
    if any(p.capture_unconfirmed and p.reference not in case.state.captures for p in order.payments):
        return "The shop does not know whether the payment was captured, and its provider has not said."
    return None


def _a_category_could_matter(case: Case) -> bool:
    currency, cumulative = case.order.currency, case.facts.refunded_before + case.price.amount
    return bool(case.rule.excluded_categories) or any(
        rule.excluded or (currency in rule.auto and cumulative > to_minor(rule.auto[currency], currency))
        for rule in case.policy.categories.values()
    )


def date_in_the_future(case: Case) -> str | None:
    """A window that starts next year would never close."""
    for name, moment in (("placed", case.order.placed_at), ("delivered", case.order.delivered_at)):
        if moment and moment > case.now + MAX_CLOCK_LEAD:
            return f"The shop says that the order was {name} on {moment:%Y-%m-%d}, which is still to come."
    return None


def goods_have_left(case: Case) -> str | None:
    """Shops put an order on hold or cancel it when a payment is disputed, long after it was sent."""
    if case.state.goods_left and case.order.status in ("pending", "cancelled"):
        return f"The order is {case.order.status}, but its goods had been sent."
    return None


def order_changed(case: Case) -> str | None:
    for key, raised in case.state.discrepancies.items():
        if raised.kind == "order_changed" and key not in case.state.resolved:
            return raised.detail
    return None


def order_unconfirmed(case: Case) -> str | None:
    return "The shop's order source did not give this order." if case.facts.order_unconfirmed else None


def fraud_warning(case: Case) -> str | None:
    return "The card's issuer reported this payment as fraud." if case.state.fraud_warnings else None


def paused(case: Case) -> str | None:
    return "Payouts are paused." if case.facts.paused else None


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
