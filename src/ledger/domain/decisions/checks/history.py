"""Risks in what has already happened on the order. They follow its lines, however a request is worded."""

from collections.abc import Iterator
from datetime import timedelta

from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.pricing import items_of_known_worth
from ledger.domain.external_refunds.attribution import Elsewhere
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SURPLUS, Order, line_part
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.requests.request import Request

REPEAT_WINDOW = timedelta(hours=24)
# These are about the item. Another reason for the same item is a way round them, and no new fact.
BLOCKS_ON_THE_ITEM = {"final_sale", "excluded_category", "window_expired", "not_eligible"}


def in_doubt(given: CheckInput) -> str | None:
    if amount := given.state.balance.in_doubt:
        refunded = given.show(given.state.balance.refunded)
        return f"The customer has had {refunded}, and may have had {given.show(amount)} more."
    return None


def order_history(given: CheckInput) -> str | None:
    for refund in given.state.refunds.values():
        if refund.stage == "rejected" or refund.was_cut or (refund.stage == "blocked" and refund.closed):
            return f"A person rejected or cut {refund.refund_id} on this order."
        if refund.owed_legs:
            return f"{refund.refund_id} on this order failed and is still owed."
        if refund.unpaid_legs:
            return f"{refund.refund_id} on this order failed, and was settled outside the ledger."
    if given.left_to_people.was_refused:
        return "A person rejected or cut a request on this order in shadow mode."
    books = given.state.books
    if any(books.entries[key].names and key not in books.instead_of for key in books.proved):
        return "The shop lists a refund of ours more than once, or for another amount."
    if any(key.startswith("total:") for key in given.state.rulings):
        # If the total then fell and rose again, new money would hide behind that answer.
        return "A person has had to say what the shop's total of refunds stands for."
    # What an edit or a second capture left over needs no other explanation.
    unnamed = sum(refund.amount for refund in given.state.elsewhere if not refund.items)
    if unnamed > given.state.parts[SURPLUS].paid:
        return "A refund was made elsewhere, and nothing says what it was for."
    if not all(
        _explained_by_its_items(given.order, refund) for refund in given.state.elsewhere if refund.items
    ):
        return "A refund was made elsewhere for more or less than its items cost."
    return None


def _explained_by_its_items(order: Order, refund: Elsewhere) -> bool:
    """Otherwise the lines have too much or too little left. A shop may round each line its own way."""
    parts = ((order.parts.get(line_part(item.line_id)), item.quantity) for item in refund.items)
    cost = sum(part.cost_of(quantity) for part, quantity in parts if part)
    return abs(refund.amount - cost) <= len(refund.items)


def repeated_claim(given: CheckInput) -> str | None:
    """A request in the same words is answered with the first refund, and never gets this far."""
    parts = {share.part for share in given.price.worth}
    for refund in given.state.refunds.values():
        if parts.intersection(share.part for share in refund.shares) and (
            why := _still_matters(given, refund)
        ):
            return f"{refund.refund_id} was for the same items, and {why}."
    if parts & given.left_to_people.parts:
        return "The same items were asked for in shadow mode, and a person may have refunded them."
    lines = {line.line_id for line in given.lines}
    for request, codes in _blocked_requests(given.state):
        # A sum touches every line, and was refused for those that are final sale.
        named = [item.line_id for item in request.items] or [x.line_id for x in given.lines if x.final_sale]
        blocks = sorted(BLOCKS_ON_THE_ITEM.intersection(codes))
        if lines.intersection(named) and blocks and request.reason != given.request.reason:
            return f"The same items were refused as {request.reason}: {blocks[0].replace('_', ' ')}."
    return _replaces_more_than_is_left(given)


def _replaces_more_than_is_left(given: CheckInput) -> str | None:
    """Money can be paid less what was paid before. A new item cannot."""
    if given.request.refund_to != REPLACEMENT:
        return None
    named = items_of_known_worth(given.state, given.request)
    shares = [share for share in given.price.shares if share.part in named]
    cost = sum(given.state.parts[share.part].cost_of(share.units) for share in shares)
    left = sum(share.amount for share in shares)
    return (
        f"These items cost {given.show(cost)}, and only {given.show(left)} is left." if left < cost else None
    )


def _still_matters(given: CheckInput, refund: Refund) -> str | None:
    if refund.is_replacement and refund.holds_money:
        return "replaced them"
    if refund.stage == "awaiting_review":
        return "waits for a review"
    if refund.stage in ("expired", "cancelled") and refund.tier == "review" and not refund.reviewer_agrees:
        return "ended before anyone approved it"
    if refund.holds_money and given.now - refund.proposed_at < REPEAT_WINDOW:
        return "was asked for within the last day"
    return None


def _blocked_requests(state: OrderState) -> Iterator[tuple[Request, tuple[str, ...]]]:
    yield from ((refused.request, refused.codes) for refused in state.refused)
    for refund in state.refunds.values():
        if refund.stage == "blocked":
            yield refund.request, tuple(finding.code for finding in refund.findings)


def unrecognised_refund(given: CheckInput) -> str | None:
    if any(refund.unrecognised for refund in given.state.external_refunds.values()):
        return "The provider holds a refund from this ledger that the ledger has no record of."
    return None


def signals_on_the_order(state: OrderState) -> set[str]:
    """What was said with earlier requests counts for later ones, until a person approves knowing it."""
    requests = [refund.request for refund in state.refunds.values()]
    requests += [quote.request for quote in state.quotes.values()]
    requests += [refused.request for refused in state.refused]
    weighed = [refund.request for refund in state.refunds.values() if refund.reviewer_agrees]
    raised = {signal for request in requests for signal in request.signals}
    return raised - {signal for request in weighed for signal in request.signals}
