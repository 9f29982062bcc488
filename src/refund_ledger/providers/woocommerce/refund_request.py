"""The body of WooCommerce's call that makes a refund."""

from decimal import Decimal

from ledger.domain.common.money import allocate, to_decimal
from ledger.domain.orders.provider import RefundRequest
from refund_ledger.shops.fields import Fields

from .client import Json
from .marks import Mark

# Weights are whole numbers, and a line's price may have fractions of a cent.
_FINENESS = 10**6


def body_for(order: Json, instruction: RefundRequest, paid_as: str | None = None) -> Json:
    """With `paid_as`, the money has gone already. Both flags are on by default, so both are always sent."""
    body: Json = {
        "amount": _text(instruction.amount, instruction.currency),
        "reason": str(Mark.of(instruction, paid_as)),
        "api_refund": paid_as is None,
        "api_restock": False,
    }
    return body | _items(Fields(order), instruction) if instruction.settles_items else body


def _items(order: Fields, instruction: RefundRequest) -> Json:
    split, currency = instruction.split, instruction.currency
    if split is None:
        return {}
    sold = {line.text("id"): line for kind in ("line_items", "fee_lines") for line in order.each(kind)}
    goods, units, are_back = [], {}, []
    for item in instruction.items:
        if line := sold.get(item.source_id or item.line_id):
            count = line.number("quantity")
            # To the ledger, a fee or 2.5 metres of cloth is one unit.
            is_counted = count > 0 and not count % 1
            goods.append((line, item.quantity / count if is_counted else Decimal(1)))
            if is_counted and not item.partial:
                units[line.id("id")] = item.quantity
                are_back.append(item.unsent + item.returned >= item.quantity)
    shipping = [(line, Decimal(1)) for line in order.each("shipping_lines") if split.shipping > 0]
    rows = _rows(goods, split.net, split.tax - split.shipping_tax, currency)
    rows += _rows(shipping, split.shipping, split.shipping_tax, currency)
    return {
        "line_items": [row | {"quantity": units.get(row["id"], 0)} for row in rows],
        # It restocks every unit or none, and stock that is not there would be sold.
        "api_restock": bool(are_back) and all(are_back),
    }


def _rows(lines: list[tuple[Fields, Decimal]], net: int, tax: int, currency: str) -> list[Json]:
    """Spreads the sums by value over the part of each line that is refunded, and over its tax rates."""
    nets = _spread(net, [line.number("total") * part for line, part in lines])
    taxes = iter(
        _spread(tax, [rate.number("total") * part for line, part in lines for rate in line.each("taxes")])
    )
    return [
        {
            "id": line.id("id"),
            "refund_total": _text(share, currency),
            "refund_tax": [
                {"id": rate.id("id"), "refund_total": _text(next(taxes), currency)}
                for rate in line.each("taxes")
            ],
        }
        for (line, _), share in zip(lines, nets, strict=True)
    ]


def _spread(amount: int, values: list[Decimal]) -> list[int]:
    weights = [max(int(value * _FINENESS), 0) for value in values]
    return allocate(max(amount, 0), weights) if any(weights) else weights


def _text(amount: int, currency: str) -> str:
    return f"{to_decimal(amount, currency):f}"
