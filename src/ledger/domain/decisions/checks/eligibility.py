"""The policy's checks. Each blocks, and a senior reviewer may grant an exception."""

from collections.abc import Iterator

from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.pricing import takes_every_unit, units_to_name
from ledger.domain.decisions.terms import LineTerms


def unknown_reason(given: CheckInput) -> str | None:
    if given.request.reason not in given.policy.reasons:
        return f"The policy's reasons are {', '.join(given.policy.reasons)}."
    return None


def order_status(given: CheckInput) -> str | None:
    for units, terms, has_the_status, *_ in given.appraisal.claimed:
        if not has_the_status:
            subject = f"{units.quantity} of {units.line_id!r}" if given.order.shipments else "The order"
            return f"{subject} is {units.status}; this reason needs {' or '.join(terms.order_status)}."
    return None


def window_expired(given: CheckInput) -> str | None:
    for claimed in given.appraisal.claimed:
        # Units that are still to be sent have no window yet, and `order_status` says why they fail.
        is_unsent = claimed.units.status == "pending" and not claimed.has_the_status
        if not claimed.is_in_time and not (is_unsent and given.order.shipments):
            return f"Asked on day {claimed.days} of a {claimed.terms.window_days}-day window."
    return None


def not_late(given: CheckInput) -> str | None:
    promised_by = given.order.promised_by
    for units, terms, *_ in given.appraisal.claimed:
        if terms.requires == "late" and promised_by and (units.delivered_at or given.now) <= promised_by:
            return f"Delivery was promised by {promised_by:%Y-%m-%d %H:%M} UTC, and was not later."
    return None


def not_overdue(given: CheckInput) -> str | None:
    promised_by = given.order.promised_by
    for units, terms, *_ in given.appraisal.claimed:
        if terms.requires == "undelivered" and (units.delivered_at or units.status == "delivered"):
            return "The order was delivered."
        if terms.requires == "undelivered" and promised_by and given.now <= promised_by:
            return f"Delivery is not due until {promised_by:%Y-%m-%d %H:%M} UTC."
    return None


def final_sale(given: CheckInput) -> str | None:
    lines = [line.line_id for line, each in given.appraisal.lines if each.terms.bars_as_final_sale]
    return f"Final sale: {', '.join(lines[:10])}." if lines else None


def excluded_category(given: CheckInput) -> str | None:
    for line, each in given.appraisal.lines:
        if not each.terms.eligible and _is_for_its_category(each):
            return f"The category {line.category!r} is excluded."
    return None


def not_eligible(given: CheckInput) -> str | None:
    for each in [each for _, each in given.appraisal.lines] or [given.appraisal.rulebook.terms_for(None)]:
        if not each.terms.eligible and not _is_for_its_category(each):
            rule = each.set_by("eligible")
            return f"The rule {rule.name!r} excludes it." if rule else "No rule makes it eligible."
    return None


def _is_for_its_category(line_terms: LineTerms) -> bool:
    rule = line_terms.set_by("eligible")
    return bool(rule and rule.when.category)


def evidence_missing(given: CheckInput) -> str | None:
    missing = [kind for kind in given.terms.evidence if kind not in given.request.evidence]
    return f"Missing evidence: {', '.join(missing)}." if missing else None


def shipping_not_refundable(given: CheckInput) -> str | None:
    if given.request.shipping and given.terms.shipping == "never":
        return "Shipping does not come back for this reason."
    whole = given.terms.shipping.endswith("with_whole_order")
    if given.request.shipping and whole and not takes_every_unit(given.state, given.request.items):
        return "Shipping comes back only with the whole order."
    return None


def shipping_only(given: CheckInput) -> str | None:
    return (
        "This reason pays for shipping alone." if given.terms.shipping_only and given.request.items else None
    )


def whole_order_required(given: CheckInput) -> str | None:
    if not given.terms.whole_order:
        return None
    named = {item.line_id: item.quantity for item in given.request.items}
    is_every_unit = all(named.get(line_id, 0) >= units for line_id, units in _whole_order(given))
    if not is_every_unit or (given.request.amount or given.price.maximum) < given.price.maximum:
        return "This reason applies only to everything left on the order."
    return None


def _whole_order(given: CheckInput) -> Iterator[tuple[str, int]]:
    """Of an order that went in parts, it is all that has the reason's status, such as all that is unsent."""
    for line_id, units in units_to_name(given.state).items():
        if given.order.shipments:
            claimed = given.appraisal.calendar.claim(line_id, None, given.terms)
            units = min(units, sum(each.units.quantity for each in claimed if each.has_the_status))
        yield line_id, units


def fraud_flag(given: CheckInput) -> str | None:
    if given.facts.customer_flagged:
        return "The customer is flagged after repeated blocked proposals."
    return "The shop marked this order as suspect." if given.order.fraud_signal else None


def person_required(given: CheckInput) -> str | None:
    if given.terms.position == "assisted" and given.request.started_by is None:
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
    not_eligible,
    evidence_missing,
    shipping_not_refundable,
    shipping_only,
    whole_order_required,
    fraud_flag,
    person_required,
)
