"""What a provider and the shop are told of a refund: its items, and what its money is made of."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ledger.domain.order_stream.refund import Leg, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, Item, Order, line_part
from ledger.domain.orders.provider import NamedItem, RefundRequest, Split
from ledger.domain.orders.shares import Breakdown, Share
from ledger.domain.orders.units import Whereabouts

SHIPPING_NOT_STOPPED = "shipping_not_stopped"


def instruction_for(state: OrderState, refund: Refund, leg: Leg, ledger_id: str) -> RefundRequest:
    payment, items = state.payment(leg.plan.payment), items_of(state.order, refund)
    settles_items = _settles_items(refund, leg)
    # Whoever approved or retried it after that warning has decided that the money goes regardless.
    weighed = {finding.code for finding in refund.findings} | {each.failure for each in refund.legs}
    return RefundRequest(
        key=f"refund-ledger-{leg.plan.leg_id}",
        payment=payment.reference,
        account=payment.account,
        amount=leg.plan.amount,
        currency=state.order.currency,
        ledger_id=ledger_id,
        order_id=state.order.order_id,
        refund_id=refund.refund_id,
        leg_id=leg.plan.leg_id,
        customer_id=state.order.customer_id,
        method=state.method_of(leg.plan),
        reason=refund.request.reason,
        # A shop that sends whatever is listed must not send a replacement once for each leg.
        items=items if settles_items or not refund.is_replacement else (),
        settles_items=settles_items,
        split=split_of(refund.shares_of(leg.plan)),
        stops_shipping=any(item.unsent for item in items) and SHIPPING_NOT_STOPPED not in weighed,
    )


def items_of(order: Order, refund: Refund) -> tuple[NamedItem, ...]:
    """After a short return, only what came back. A blocked request has no price, and lists what it named."""
    if not refund.shares:
        return named(order, refund.request.items)
    return tuple(_settled(order, refund))


def split_of(shares: tuple[Share, ...]) -> Split:
    shipping_tax = sum(share.tax for share in shares if share.part == SHIPPING)
    return Split(**Breakdown.of(shares)._asdict(), shipping_tax=shipping_tax)


def named(order: Order, items: Iterable[Item]) -> tuple[NamedItem, ...]:
    """A blocked request may name a line that the order does not have."""
    return tuple(
        NamedItem(**dict(item), **(line.model_dump(include={"sku", "source_id", "name"}) if line else {}))
        for item in items
        for line in [order.lines_by_id.get(item.line_id)]
    )


def _settled(order: Order, refund: Refund) -> Iterator[NamedItem]:
    shares = {share.part: share for share in refund.shares}
    returned = {item.line_id: item.quantity for item in refund.received or ()}
    unsent = _unsent(refund.approved_order or order, refund)
    for item in named(order, refund.request.items):
        share = shares.get(line_part(item.line_id))
        if share and share.units:
            never_left = min(share.units, unsent[item.line_id])
            came_back = min(share.units - never_left, returned.get(item.line_id, 0))
            yield item.model_copy(
                update={"quantity": share.units, "unsent": never_left, "returned": came_back}
            )
        elif share and not refund.is_replacement:
            yield item.model_copy(update={"partial": True})


def _unsent(order: Order, refund: Refund) -> Counter[str]:
    if refund.terms and refund.terms.units:
        claimed = list(refund.terms.units)
    elif order.has_left:
        claimed = []
    else:
        claimed = [Whereabouts(order).of_the_order(x.line_id, x.quantity) for x in refund.request.items]
    unsent: Counter[str] = Counter()
    for units in claimed:
        unsent[units.line_id] += 0 if units.have_left else units.quantity
    return unsent


def _settles_items(refund: Refund, leg: Leg) -> bool:
    """A provider that accepted the first leg has taken the items, even if its money later failed."""
    earlier = (each for each in refund.legs if each.plan.start == 0 and each.plan != leg.plan)
    return leg.plan.start == 0 and (refund.is_replacement or not any(each.receipt for each in earlier))
