"""An order from WooCommerce's REST API (v2 or v3) or its webhooks."""

import html
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from ledger.domain.common.money import allocate, exponent
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

from .transactions import payments_of, reports_of

_STATUSES = {
    **dict.fromkeys(("pending", "processing", "on-hold", "checkout-draft", "auto-draft"), "pending"),
    "completed": "delivered",
    "delivered": "delivered",
    "cancelled": "cancelled",
    "failed": "cancelled",
    "trash": "cancelled",
}
_GIFT_CARDS = ("gift_cards", "pw_gift_card_lines")
# How the keys start on a line that sells a card of WooCommerce's own plugin, Pimwick's or YITH's.
_GIFT_CARD_KEYS = ("wc_gc_giftcard", "pw_gift_card_", "_ywgc_")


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
        # This date stays when a completed order is put on hold or cancelled.
        shipped_at=order.time("date_completed_gmt"),
        payments=payments_of(order, order_id, status, gifts),
        refunds=reports_of(order, status, lines),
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
    gift_card = any(meta.text("key").startswith(_GIFT_CARD_KEYS) for meta in source.each("meta_data"))
    return Charge(
        str(source.id("id")),
        name,
        unit_price,
        quantity,
        discount=unit_price * quantity - entry.net,
        tax=entry.tax,
        category="gift_card" if gift_card else None,
        irreversible=gift_card,
    )


def _unrounded(source: Fields, name: str) -> Decimal:
    return source.number(name).scaleb(exponent(source.currency))


def _rounded(minor: Decimal) -> int:
    return int(minor.to_integral_value(ROUND_HALF_UP))
