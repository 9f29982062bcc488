"""The policy's checks. Each blocks, and a senior reviewer may grant an exception."""

from ledger.domain.case import Case
from ledger.domain.pricing import takes_every_unit


def unknown_reason(case: Case) -> str | None:
    if case.request.reason not in case.policy.reasons:
        return f"The policy's reasons are {', '.join(case.policy.reasons)}."
    return None


def order_status(case: Case) -> str | None:
    if case.order.status not in case.rule.order_status:
        return f"The order is {case.order.status}; this reason needs {' or '.join(case.rule.order_status)}."
    return None


def window_expired(case: Case) -> str | None:
    window = case.rule.window_days_by_tier.get(case.order.customer_tier or "", case.rule.window_days)
    waived = any(kind in case.request.evidence for kind in case.rule.window_waived_by)
    if window is not None and case.facts.days_in_window > window and not waived:
        return f"Asked on day {case.facts.days_in_window} of a {window}-day window."
    return None


def not_late(case: Case) -> str | None:
    order = case.order
    if case.rule.requires != "late" or order.promised_by is None:
        return None
    if (order.delivered_at or case.now) <= order.promised_by:
        return f"Delivery was promised by {order.promised_by:%Y-%m-%d %H:%M} UTC, and was not later."
    return None


def not_overdue(case: Case) -> str | None:
    order = case.order
    if case.rule.requires != "undelivered":
        return None
    if order.delivered_at or order.status == "delivered":
        return "The order was delivered."
    if order.promised_by and case.now <= order.promised_by:
        return f"Delivery is not due until {order.promised_by:%Y-%m-%d %H:%M} UTC."
    return None


def final_sale(case: Case) -> str | None:
    lines = [line.line_id for line in case.lines if line.final_sale]
    return f"Final sale: {', '.join(lines[:10])}." if lines and not case.rule.allow_final_sale else None


def excluded_category(case: Case) -> str | None:
    for category in dict.fromkeys(line.category for line in case.lines):
        if case.is_excluded(category):
            return f"The category {category!r} is excluded."
    return None


def evidence_missing(case: Case) -> str | None:
    missing = [kind for kind in case.rule.evidence if kind not in case.request.evidence]
    return f"Missing evidence: {', '.join(missing)}." if missing else None


def shipping_not_refundable(case: Case) -> str | None:
    if case.request.shipping and case.rule.shipping == "never":
        return "Shipping does not come back for this reason."
    whole = case.rule.shipping == "with_whole_order"
    if case.request.shipping and whole and not takes_every_unit(case.state, case.request.items):
        return "Shipping comes back only with the whole order."
    return None


def whole_order_required(case: Case) -> str | None:
    is_whole = takes_every_unit(case.state, case.request.items) and (
        case.request.amount is None or case.request.amount >= case.price.maximum
    )
    if case.rule.whole_order and not is_whole:
        return "This reason applies only to everything left on the order."
    return None


def fraud_flag(case: Case) -> str | None:
    if case.facts.customer_flagged:
        return "The customer is flagged after repeated blocked proposals."
    return "The shop marked this order as suspect." if case.order.fraud_signal else None


def person_required(case: Case) -> str | None:
    if case.rule.position == "assisted" and case.request.started_by is None:
        return "For this reason the agent may only hand over."
    return None


POLICY_CHECKS = (
    unknown_reason,
    order_status,
    window_expired,
    not_late,
    not_overdue,
    final_sale,
    excluded_category,
    evidence_missing,
    shipping_not_refundable,
    whole_order_required,
    fraud_flag,
    person_required,
)
