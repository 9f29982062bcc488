"""Checks that send an eligible refund to a person."""

from collections.abc import Collection, Iterable, Iterator

from ledger.domain.common.money import to_minor
from ledger.domain.decisions.autonomy_levels import level_of, stated_limit
from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.checks.history import (
    in_doubt,
    order_history,
    repeated_claim,
    unrecognised_refund,
)
from ledger.domain.decisions.terms import LineTerms
from ledger.domain.orders.order import MAX_CLOCK_LEAD, line_part
from ledger.domain.orders.units import Whereabouts
from ledger.domain.policy.screening import SUSPICIOUS, THREATS
from ledger.domain.requests.segments import Segment, product_of

_LINKED = "those who share their email address or a link"


def _lines_and_segments(given: CheckInput) -> Iterator[tuple[LineTerms, Segment]]:
    for line, line_terms in given.appraisal.lines:
        yield line_terms, Segment(given.request.reason, product_of(line), given.order.currency)
    if not given.appraisal.lines:
        yield given.appraisal.rulebook.terms_for(None), given.segments_touched[0]


def _by_level(given: CheckInput) -> Iterable[tuple[LineTerms, Segment]]:
    """Once for each kind of line, because an order may have thousands of one kind."""
    return {(id(each), segment): (each, segment) for each, segment in _lines_and_segments(given)}.values()


def auto_limit(given: CheckInput) -> int | None:
    """A rule's own limit replaces the reason's, and any promotion of it. A category's still holds."""
    policy, currency, limits = given.policy, given.order.currency, []
    if currency not in policy.limits:
        return None
    for line_terms, segment in _by_level(given):
        if line_terms.set_by("auto") and currency in line_terms.terms.auto:
            own = (line_terms.terms.auto, policy.category(segment.product).auto)
            limits.append(min(sums[currency] for sums in own if currency in sums))
        else:
            limits.append(
                level.auto if (level := level_of(policy, segment)) else stated_limit(policy, segment)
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
    for line_terms, segment in _by_level(given):
        level = None if line_terms.set_by("position") else level_of(given.policy, segment)
        if (level or line_terms.terms).position == "hitl":
            return "A person approves every refund for this reason."
    return None


def demoted(given: CheckInput) -> str | None:
    # Each product counts, so adding another kind of item does not get round a demotion.
    for segment in (given.segment, *given.segments_touched):
        if demotion := given.autonomy.demoted.get(segment):
            return f"{segment} was demoted on {demotion.at:%Y-%m-%d}. {demotion.detail}"
    return None


def audits_overdue(given: CheckInput) -> str | None:
    suspended = given.autonomy.suspended
    return f"Nothing is automatic until the audits are judged. {suspended.detail}" if suspended else None


def started_by_staff(given: CheckInput) -> str | None:
    name = given.request.started_by
    return f"{name} started it, so someone else must approve it." if name else None


def frequent_refunds(given: CheckInput) -> str | None:
    rules, linked = given.policy.customers, given.facts.linked
    if given.facts.recent_auto_refunds < rules.max_auto_refunds:
        return None
    if linked and linked.auto_refunds:
        return (
            f"The customer and {_LINKED} have had {given.facts.recent_auto_refunds} auto refunds"
            f" in {rules.window_days} days, {linked.auto_refunds} of them under the other ids."
        )
    return f"The customer has had {rules.max_auto_refunds} auto refunds in {rules.window_days} days."


def linked_strikes(given: CheckInput) -> str | None:
    """A link is no proof, as a family shares a card. So another's conduct never blocks."""
    rules, linked = given.policy.customers, given.facts.linked
    if linked and linked.flagged:
        return f"Among {_LINKED}, someone is flagged as a fraud risk."
    if linked and linked.strikes and given.facts.strikes + linked.strikes >= rules.max_failed_proposals:
        return (
            f"The customer and {_LINKED} have {given.facts.strikes + linked.strikes} strikes"
            f" in {rules.window_days} days, {linked.strikes} of them under the other ids."
        )
    return None


def evidence_reused(given: CheckInput) -> str | None:
    orders = ", ".join(given.facts.evidence_used_on[:10])
    return f"The same evidence came with a request on another order: {orders}." if orders else None


def daily_budget(given: CheckInput) -> str | None:
    budget = given.policy.daily_budget(given.order.currency)
    if budget is not None and given.facts.auto_today + given.price.amount > budget:
        return f"{given.show(given.facts.auto_today)} of today's {given.show(budget)} is spent."
    return None


def category_budget(given: CheckInput) -> str | None:
    for charge in given.facts.categories:
        if charge.cap is not None and charge.spent + charge.amount > charge.cap:
            segment = given.segment._replace(product=charge.product)
            return f"{segment} has spent {given.show(charge.spent)} of today's {given.show(charge.cap)}."
    return None


def irreversible(given: CheckInput) -> str | None:
    lines = [line.line_id for line, each in given.appraisal.lines if each.terms.irreversible]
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
    request, rulebook = given.request, given.appraisal.rulebook
    if request.items or given.terms.shipping_only:
        return None
    if not request.shipping:
        return None if given.terms.amount_only else "The proposal names a sum and no items."
    every_line = (rulebook.terms_for(line).terms for line in given.order.lines)
    if all(terms.bars_as_final_sale or not terms.eligible for terms in every_line):
        return "The proposal names shipping and no items, and this reason excludes every item of the order."
    return None


def value_unknown(given: CheckInput) -> str | None:
    if not given.price.is_a_ceiling:
        return None
    measured = [f"{line.line_id} is {line.measure} sold as one unit" for line in given.lines if line.measure]
    why = "; ".join(measured[:10]) or "These items have no price of their own"
    return f"{why}, so a person must say what the claim is worth, up to {given.show(given.price.maximum)}."


def additional_refund(given: CheckInput) -> str | None:
    who = given.request.started_by or "The agent"
    return f"{who} says that this is another refund, not a repeat." if given.request.additional else None


def fact_missing(given: CheckInput) -> str | None:
    order = given.order
    for units, terms, *_ in given.appraisal.claimed:
        if terms.requires and order.promised_by is None:
            return "The order has no promised delivery date."
        if terms.requires == "late" and units.status == "delivered" and units.delivered_at is None:
            return "The order has no delivery date."
        for key, sums in (("return_fee", terms.return_fee), ("max_amount", terms.max_amount)):
            if any(sums.values()) and order.currency not in sums:
                return f"The policy has no {key} in {order.currency}."
    for name, fact in given.appraisal.undecided.items():
        return f"The rule {name!r} could apply, and needs {fact}."
    if not all(line.category for line in given.lines) and _a_category_limit_could_matter(given):
        return "A line has no category, and the policy restricts some."
    if any(p.capture_unconfirmed and p.reference not in given.state.captures for p in order.payments):
        return "The shop does not know whether the payment was captured, and its provider has not said."
    return _unsure_which_units(given)


def _a_category_limit_could_matter(given: CheckInput) -> bool:
    currency, cumulative = given.order.currency, given.facts.refunded_before + given.price.amount
    limits = (category.auto for category in given.policy.categories.values())
    return any(currency in sums and cumulative > to_minor(sums[currency], currency) for sums in limits)


def _unsure_which_units(given: CheckInput) -> str | None:
    """A refund made elsewhere may have been for the very units that would fit this request."""
    if not given.order.shipments:
        return None
    state, named = given.state, {item.line_id: item.quantity for item in given.request.items}
    for line, each in given.appraisal.lines:
        gone = (
            sum(u.quantity for u in state.units_left(line.line_id))
            - state.left[line_part(line.line_id)].units
        )
        if gone > 0 and given.appraisal.calendar.fitting(line.line_id, each.terms) - gone < named.get(
            line.line_id, 0
        ):
            return f"Nothing says which units of {line.line_id!r} were refunded or exchanged before."
    return None


def date_in_the_future(given: CheckInput) -> str | None:
    """A window that starts next year would never close."""
    dates = [("placed", given.order.placed_at), ("delivered", given.order.delivered_at)]
    for parcel in given.order.shipments:
        dates += [("shipped", parcel.shipped_at), ("delivered", parcel.delivered_at)]
    for name, moment in (*dates, ("shipped", given.order.shipped_at)):
        if moment and moment > given.now + MAX_CLOCK_LEAD:
            return f"The shop says that the order was {name} on {moment:%Y-%m-%d}, which is still to come."
    return None


def goods_have_left(given: CheckInput) -> str | None:
    """Shops put an order on hold or cancel it when a payment is disputed, long after it was sent."""
    state, order = given.state, given.order
    if state.goods_left and (
        order.status == "cancelled" or (order.status == "pending" and not order.shipments)
    ):
        return f"The order is {order.status}, but its goods had been sent."
    unsent = [each.units.line_id for each in given.appraisal.claimed if not each.units.have_left]
    for version in map(Whereabouts, state.versions[:-1] if unsent and order.shipments else ()):
        for line_id in unsent:
            if version.sent(line_id) > state.whereabouts.sent(line_id):
                return f"An earlier version of the order showed more of {line_id!r} as sent."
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
    audits_overdue,
    started_by_staff,
    frequent_refunds,
    linked_strikes,
    evidence_reused,
    daily_budget,
    category_budget,
    irreversible,
    chargeback_threat,
    suspicious_input,
    needs_person,
    low_confidence,
    amount_only,
    value_unknown,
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
