"""What a decision took from the policy, and where the goods are, for the console and the command line."""

from collections.abc import Iterable, Iterator, Sequence

from ledger.domain.common.money import show
from ledger.domain.decisions import returns
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item, Line
from ledger.domain.orders.provider import NamedItem
from ledger.domain.orders.units import Units
from ledger.domain.payments import replacements
from ledger.domain.payments.instructions import named
from ledger.services.refund_view import RefundView


def describe_terms(view: RefundView) -> Iterator[tuple[str, str]]:
    """Pairs of a label and its text."""
    order, refund, terms = view.state.order, view.refund, view.refund.terms
    yield from (("rule", name) for name in (terms.rules if terms else ()))
    if refund.fees:
        yield "fees", _describe_fees(refund, order.currency)
    if items := to_return(view):
        yield "to come back", describe_goods(named(order, items))
    if refund.received:
        yield "came back", describe_goods(named(order, refund.received))
    if goods := replacements.to_send(order, refund):
        yield "to send", describe_goods(goods)
    if needs_an_amount(refund):
        ceiling = show(refund.amount, order.currency)
        yield "amount needed", f"The order does not say what this is worth. Name a sum up to {ceiling}."
    if terms and terms.pay_by and (refund.is_open or refund.owed_legs):
        yield "pay by", f"{terms.pay_by:%Y-%m-%d %H:%M} UTC" + ", due soon" * refund.is_due_soon


def to_return(view: RefundView) -> tuple[Item, ...]:
    refund = view.refund
    if refund.received is not None or refund.stage not in ("awaiting_review", "awaiting_return"):
        return ()
    return returns.terms_of(refund, view.context.policy_at(refund.policy_version)).to_return


def needs_an_amount(refund: Refund) -> bool:
    return refund.needs_an_amount and refund.stage in ("awaiting_review", "blocked") and refund.amount > 0


def describe_goods(items: Iterable[NamedItem]) -> str:
    return ", ".join(
        f"{item.quantity} x {item.name or item.line_id}" + (f" ({item.sku})" if item.sku else "")
        for item in items
    )


def describe_sending(items: Sequence[NamedItem]) -> str:
    """For one leg of a replacement."""
    return f"send {describe_goods(items)}" if items else "send nothing more: the goods go with the first leg"


def describe_whereabouts(state: OrderState, line: Line) -> str:
    """Empty where the order's own status says it all."""
    parcels = state.whereabouts.of(line.line_id) if state.order.shipments else []
    notes = [_describe_units(units) for units in parcels if units.quantity]
    return ", ".join(notes + [f"{line.removed} removed from the order"] * bool(line.removed))


def _describe_units(units: Units) -> str:
    date = units.delivered_at if units.status == "delivered" else units.shipped_at
    status = "not sent yet" if units.status == "pending" else units.status
    return f"{units.quantity} {status}" + (f" on {date:%Y-%m-%d}" if date else "")


def _describe_fees(refund: Refund, currency: str) -> str:
    fees = {
        "restocking": sum(share.restocking_fee for share in refund.shares),
        "the return": sum(share.return_fee for share in refund.shares),
    }
    kept = " and ".join(f"{show(amount, currency)} for {name}" for name, amount in fees.items() if amount)
    return f"The shop keeps {kept}."
