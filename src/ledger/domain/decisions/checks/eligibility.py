"""The policy's checks. Each blocks, and a senior reviewer may grant an exception."""

from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.pricing import takes_every_unit


def unknown_reason(given: CheckInput) -> str | None:
    if given.request.reason not in given.policy.reasons:
        return f"The policy's reasons are {', '.join(given.policy.reasons)}."
    return None


def order_status(given: CheckInput) -> str | None:
    if given.order.status not in given.rule.order_status:
        return f"The order is {given.order.status}; this reason needs {' or '.join(given.rule.order_status)}."
    return None


def window_expired(given: CheckInput) -> str | None:
    window = given.rule.window_days_by_tier.get(given.order.customer_tier or "", given.rule.window_days)
    waived = any(kind in given.request.evidence for kind in given.rule.window_waived_by)
    if window is not None and given.facts.days_in_window > window and not waived:
        return f"Asked on day {given.facts.days_in_window} of a {window}-day window."
    return None


def not_late(given: CheckInput) -> str | None:
    order = given.order
    if given.rule.requires != "late" or order.promised_by is None:
        return None
    if (order.delivered_at or given.now) <= order.promised_by:
        return f"Delivery was promised by {order.promised_by:%Y-%m-%d %H:%M} UTC, and was not later."
    return None


def not_overdue(given: CheckInput) -> str | None:
    order = given.order
    if given.rule.requires != "undelivered":
        return None
    if order.delivered_at or order.status == "delivered":
        return "The order was delivered."
    if order.promised_by and given.now <= order.promised_by:
        return f"Delivery is not due until {order.promised_by:%Y-%m-%d %H:%M} UTC."
    return None


def final_sale(given: CheckInput) -> str | None:
    lines = [line.line_id for line in given.lines if line.final_sale]
    return f"Final sale: {', '.join(lines[:10])}." if lines and not given.rule.allow_final_sale else None


def excluded_category(given: CheckInput) -> str | None:
    for category in dict.fromkeys(line.category for line in given.lines):
        if given.is_excluded(category):
            return f"The category {category!r} is excluded."
    return None


def evidence_missing(given: CheckInput) -> str | None:
    missing = [kind for kind in given.rule.evidence if kind not in given.request.evidence]
    return f"Missing evidence: {', '.join(missing)}." if missing else None


def shipping_not_refundable(given: CheckInput) -> str | None:
    if given.request.shipping and given.rule.shipping == "never":
        return "Shipping does not come back for this reason."
    whole = given.rule.shipping == "with_whole_order"
    if given.request.shipping and whole and not takes_every_unit(given.state, given.request.items):
        return "Shipping comes back only with the whole order."
    return None


def whole_order_required(given: CheckInput) -> str | None:
    is_whole = takes_every_unit(given.state, given.request.items) and (
        given.request.amount is None or given.request.amount >= given.price.maximum
    )
    if given.rule.whole_order and not is_whole:
        return "This reason applies only to everything left on the order."
    return None


def fraud_flag(given: CheckInput) -> str | None:
    if given.facts.customer_flagged:
        return "The customer is flagged after repeated blocked proposals."
    return "The shop marked this order as suspect." if given.order.fraud_signal else None


def person_required(given: CheckInput) -> str | None:
    if given.rule.position == "assisted" and given.request.started_by is None:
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
