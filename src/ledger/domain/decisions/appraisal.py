"""A request laid against the order and the policy: its lines, their terms, its units and its price."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from ledger.domain.decisions.pricing import Price, price, value_claimed
from ledger.domain.decisions.terms import LineTerms, Rulebook, strictest
from ledger.domain.decisions.windows import Calendar, Claimed
from ledger.domain.order_stream.refund import AppliedTerms
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item, Line, line_part
from ledger.domain.policy.rules import Policy, Terms
from ledger.domain.requests.request import Request


@dataclass(frozen=True)
class Appraisal:
    """`terms` are the strictest of any line's. A request for shipping alone has no `lines`."""

    lines: list[tuple[Line, LineTerms]]
    terms: Terms
    claimed: list[Claimed]
    price: Price
    undecided: dict[str, str]  # rules that would matter, each with the fact that it lacks
    recorded: AppliedTerms
    rulebook: Rulebook
    calendar: Calendar


def appraise(
    state: OrderState, request: Request, policy: Policy, now: datetime, assumed: Collection[str] = ()
) -> Appraisal:
    quantities = {item.line_id: item.quantity for item in request.items}
    rulebook = Rulebook(policy, state.order, request.reason, value_claimed(state, request), assumed)
    calendar = Calendar(state, policy, request.evidence, now)
    lines = [(line, rulebook.terms_for(line)) for line in _lines_touched(state, request)]
    each = [line_terms for _, line_terms in lines] or [rulebook.terms_for(None)]
    terms = strictest([line_terms.terms for line_terms in each])
    claimed = [
        units
        for line, line_terms in lines
        for units in calendar.claim(line.line_id, quantities.get(line.line_id), line_terms.terms)
    ] or calendar.claim_shipping(terms)
    named = claimed if quantities and lines else []
    # Without parcels to go by, goods that once left are out, whatever the order's status is now.
    all_left = state.goods_left and not state.order.shipments
    sent = [each for each in named if all_left or each.units.have_left]
    unsent = [each for each in named if not (all_left or each.units.have_left)]
    by_part = {line_part(line.line_id): line_terms.terms for line, line_terms in lines}
    priced = price(state, request, terms, by_part, {line_part(each.units.line_id) for each in sent})
    recorded = AppliedTerms(
        rules=tuple(dict.fromkeys(rule.name for line_terms in each for rule in line_terms.applied)),
        units=tuple(units.units for units in named) if state.order.shipments else (),
        to_return=_to_return(sent),
        to_return_if_sent=_to_return(unsent),
        shipping_needs_every_item=terms.shipping.endswith("with_whole_order"),
        needs_an_amount=priced.is_a_ceiling and request.amount is None,
        pay_by=now + timedelta(days=terms.pay_within_days) if terms.pay_within_days else None,
    )
    undecided = dict(pair for line_terms in each for pair in line_terms.undecided)
    return Appraisal(lines, terms, claimed, priced, undecided, recorded, rulebook, calendar)


def _lines_touched(state: OrderState, request: Request) -> list[Line]:
    """A sum with no items touches all that have money left."""
    if request.items or request.shipping:
        named = {item.line_id for item in request.items}
        return [line for line in state.order.lines if line.line_id in named]
    return [line for line in state.order.lines if state.left[line_part(line.line_id)].money > 0]


def _to_return(claimed: list[Claimed]) -> tuple[Item, ...]:
    quantities: Counter[str] = Counter()
    for each in claimed:
        if each.terms.return_required:
            quantities[each.units.line_id] += each.units.quantity
    return tuple(Item(line_id=line_id, quantity=quantity) for line_id, quantity in quantities.items())
