"""A second look in words, for the console and the command line."""

from collections.abc import Iterator

from ledger.autonomy.second_looks import Judgement, SecondLook
from ledger.domain.common.money import show
from ledger.domain.payments.instructions import named
from refund_ledger.presentation.decisions import describe_method
from refund_ledger.presentation.refund_terms import describe_goods


def describe_request(look: SecondLook) -> Iterator[tuple[str, str]]:
    """Labels and their texts."""
    order, request = look.order, look.request
    asked = [describe_goods(named(order, request.items)), "shipping" * request.shipping]
    asked += [show(request.amount, order.currency) if request.amount else ""]
    yield "Amount", show(look.amount, order.currency)
    yield "Reason", request.reason.replace("_", " ")
    yield "Asked for", ", ".join(filter(None, asked)) or "the whole order"
    if request.refund_to:
        yield "To be given as", describe_method(request.refund_to)
    yield "Asked on", f"{look.proposed_at:%Y-%m-%d}"


def describe_order(look: SecondLook) -> Iterator[tuple[str, str]]:
    order = look.order
    yield "Order", f"{order.order_id}, for {show(order.total, order.currency)}"
    dates = {"Placed": order.placed_at, "Promised by": order.promised_by, "Delivered": order.delivered_at}
    yield from ((label, f"{moment:%Y-%m-%d}") for label, moment in dates.items() if moment)
    for line in order.lines:
        price = show(line.unit_price, order.currency)
        yield "Item", f"{line.quantity} x {line.name or line.line_id}, at {price}"


def describe_judgements(look: SecondLook) -> list[tuple[str, str]]:
    """Empty until the second is given."""
    labels = "First judgement", "Second look"
    return list(zip(labels, map(_describe, look.judgements), strict=True)) if look.judgements else []


def _describe(judgement: Judgement) -> str:
    return f"{'pay' if judgement.agrees else 'do not pay'} in full ({', '.join(judgement.by)})"
