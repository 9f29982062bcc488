"""An order from WooCommerce's REST API (v2 or v3) or its webhooks."""

import html
from collections import Counter
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from ledger.domain.money import allocate, exponent
from ledger.domain.order import OrderRecord

from . import mapping
from .fields import Fields
from .mapping import Charge

_STATUSES = {
    **dict.fromkeys(("pending", "processing", "on-hold", "checkout-draft", "auto-draft"), "pending"),
    "completed": "delivered",
    "delivered": "delivered",
    "cancelled": "cancelled",
    "failed": "cancelled",
    "trash": "cancelled",
}
_UNPAID = ("pending", "failed", "checkout-draft", "auto-draft")
_GIFT_CARDS = ("gift_cards", "pw_gift_card_lines")


@dataclass
class _Entry:
    """A product, fee or shipping line, before tax, in minor units. `exact` is unrounded, with tax."""

    kind: str
    source: Fields
    net: int
    tax: int
    exact: Decimal


def to_record(order: Fields) -> OrderRecord:
    order.require("id", "status", "currency", "date_created_gmt", "total", "line_items", "refunds")
    order = order.priced_in("currency")
    order_id = mapping.order_id(order.text("number")) or str(order.id("id"))
    # A gift card is taken off the total, though it pays for the goods like any other money.
    gifts = sum(card.money("amount") for name in _GIFT_CARDS for card in order.each(name))
    lines, shipping = _charges(order, order.money("total") + gifts)
    refunds = [refund for refund in order.each("refunds") if _refunded(refund)]
    status = order.word("status").removeprefix("wc-")
    if status == "refunded":
        progress = "delivered" if order.has("date_completed_gmt") else "cancelled"
    else:
        # A plugin's own status may mean that the goods have left, so it must not allow a cancellation.
        progress = _STATUSES.get(status, "shipped")
    customer = order.id("customer_id") if order.has("customer_id") else 0
    postcode = order.child("shipping").text("postcode") or order.child("billing").text("postcode")
    return mapping.finish(
        lines,
        shipping,
        order.currency,
        order_id=order_id,
        customer_id=str(customer) if customer else mapping.guest(order_id),
        status=progress,
        placed_at=order.time("date_created_gmt"),
        updated_at=order.time("date_modified_gmt"),
        payments=_payments(order, order_id, status, gifts, sum(map(_refunded, refunds))),
        refunds=[_report(refund, lines) for refund in refunds],
        email=mapping.label(order.child("billing").text("email")),
        postal_code=mapping.label(postcode),
    )


def _charges(order: Fields, total: int) -> tuple[list[Charge], Charge]:
    entries = [
        _entry(kind, source)
        for kind in ("line_items", "fee_lines", "shipping_lines")
        for source in sorted(order.each(kind), key=lambda source: source.id("id"))
    ]
    _settle_rounding(entries, total)
    lines, shipping = [], Charge("shipping", "Shipping", 0)
    credits = [entry for entry in entries if entry.net < 0]
    for entry in entries:
        if entry.net >= 0 and entry.kind == "shipping_lines":
            shipping.unit_price += entry.net
            shipping.tax += entry.tax
        elif entry.net >= 0:
            lines.append(_line(entry))
    # A negative fee is how a plugin gives a discount, and it takes tax off too.
    charges = [*lines, shipping]
    mapping.spread_discount(-sum(entry.net for entry in credits), lines, [shipping])
    taxes = [max(charge.tax, 0) for charge in charges]
    relief = min(max(-sum(entry.tax for entry in credits), 0), sum(taxes))
    for charge, share in zip(charges, allocate(relief, taxes), strict=True):
        charge.tax -= share
    mapping.require_total("total", total, mapping.added_up(charges, False), order.currency)
    return lines, shipping


def _entry(kind: str, source: Fields) -> _Entry:
    source.require("total")
    net, tax = _unrounded(source, "total"), _unrounded(source, "total_tax")
    finer_net = _unrounded(source, "price") * source.number("quantity")
    finer_tax = sum((_unrounded(rate, "total") for rate in source.each("taxes")), Decimal(0))
    exact = (finer_net if abs(finer_net - net) < 1 else net) + (
        finer_tax if abs(finer_tax - tax) < 1 else tax
    )
    return _Entry(kind, source, _rounded(net), _rounded(tax), exact)


def _settle_rounding(entries: list[_Entry], total: int) -> None:
    """The API rounds each line, though the shop may have rounded only their sum.

    A difference is put right only where the unrounded figures, which it also gives, come to the total.
    """
    missing = total - sum(entry.net + entry.tax for entry in entries)
    if missing and 2 * abs(sum((entry.exact for entry in entries), Decimal(0)) - total) <= 1:
        step = 1 if missing > 0 else -1
        ranked = sorted(entries, key=lambda entry: entry.net + entry.tax - entry.exact, reverse=step < 0)
        for entry in ranked[: abs(missing)]:
            if entry.tax:
                entry.tax += step
            else:
                entry.net += step


def _line(entry: _Entry) -> Charge:
    source = entry.source
    name = html.unescape(source.text("name"))
    if entry.kind == "fee_lines":
        return Charge(str(source.id("id")), name, entry.net, tax=entry.tax, category="fees")
    source.require("quantity")
    # Goods sold by weight or length come back as one unit.
    count = source.number("quantity")
    quantity = 1 if count % 1 or not count else source.count("quantity")
    # Before tax, a price need not be whole cents: round it up, and let the discount take the difference.
    unit_price = -(-max(_rounded(_unrounded(source, "subtotal")), entry.net) // quantity)
    return Charge(
        str(source.id("id")), name, unit_price, quantity, unit_price * quantity - entry.net, entry.tax
    )


def _payments(
    order: Fields, order_id: str, status: str, gifts: int, refunded: int
) -> list[dict[str, object]]:
    method, total = order.word("payment_method"), order.money("total")
    # Cash on delivery is `processing` before anyone has paid.
    settled = _STATUSES.get(status) == "delivered"
    paid = settled or (method != "cod" and (status == "processing" or order.has("date_paid_gmt")))
    if status in _UNPAID or _meta(order, "_stripe_charge_captured") == "no":
        paid = False
    taken = min(refunded, total) if status == "refunded" else total if paid else 0
    ids = _meta(order, "_stripe_intent_id"), order.text("transaction_id")
    payments = [mapping.payment(order_id, [method], taken, *ids)]
    if gifts:
        payments.append(mapping.payment(f"{order_id}-gift_card", ["gift_card"], gifts if paid else 0))
    return payments


def _report(refund: Fields, lines: list[Charge]) -> dict[str, object]:
    """An order lists only each refund's total, unless the shop's code put the whole refund there."""
    units: Counter[str] = Counter()
    for item in refund.each("line_items"):
        count = abs(item.number("quantity"))
        units[_meta(item, "_refunded_item_id")] += 0 if count % 1 else int(count)
    return {
        "reference": str(refund.id("id")),
        "amount": _refunded(refund),
        "at": refund.time("date_created_gmt"),
        "items": [
            {"line_id": line.line_id, "quantity": units[line.line_id]}
            for line in lines
            if units[line.line_id]
        ],
        "ledger_refund_id": mapping.ledger_refund_id(refund.text("reason")),
    }


def _refunded(refund: Fields) -> int:
    name = "amount" if refund.has("amount") else "total"
    refund.require(name)
    return abs(refund.money(name, signed=True))


def _meta(source: Fields, key: str) -> str:
    return next((entry.text("value") for entry in source.each("meta_data") if entry.get("key") == key), "")


def _unrounded(source: Fields, name: str) -> Decimal:
    return source.number(name).scaleb(exponent(source.currency))


def _rounded(minor: Decimal) -> int:
    return int(minor.to_integral_value(ROUND_HALF_UP))
