"""An order from WooCommerce's REST API (v2 or v3) or its webhooks."""

import html
import unicodedata

from ledger.domain.common.money import allocate
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

from .rounding import Entry, money, settle
from .transactions import meta, payments_of, reports_of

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
# Where WooPayments and PayPal's plugin note that no real money moved.
_TEST_MODES = {"_wcpay_mode": "test", "_ppcp_paypal_payment_mode": "sandbox"}


def to_record(order: Fields) -> OrderRecord:
    order.require("id", "status", "currency", "date_created_gmt", "total", "line_items", "refunds")
    order = order.priced_in("currency")
    order_id = mapping.order_id(order.text("number")) or str(order.id("id"))
    # A gift card is taken off the total, though it pays for the goods like any other money.
    gifts = sum(money(card, "amount") for name in _GIFT_CARDS for card in order.each(name))
    lines, shipping = _charges(order, gifts)
    _link_bundles(order.each("line_items"), lines)
    # Any unknown word passes for a plugin's status, so a known one must be recognised however it is typed.
    status = unicodedata.normalize("NFKC", order.word("status")).strip(".").removeprefix("wc-")
    if status == "refunded":
        progress = "delivered" if order.has("date_completed_gmt") else "cancelled"
    else:
        # A plugin's own status may mean that the goods have left, so it must not allow a cancellation.
        progress = _STATUSES.get(status, "shipped")
    customer = order.id("customer_id") if order.has("customer_id") else 0
    destination, billing = order.child("shipping"), order.child("billing")
    names = ((each.text("first_name"), each.text("last_name")) for each in (billing, destination))
    return mapping.finish(
        lines,
        shipping,
        order.currency,
        can_clear=[],
        guessed=["shipments"],
        order_id=order_id,
        customer_id=str(customer) if customer else mapping.guest(order_id),
        status=progress,
        placed_at=order.time("date_created_gmt"),
        updated_at=order.time("date_modified_gmt"),
        # This date stays when a completed order is put on hold or cancelled.
        shipped_at=order.time("date_completed_gmt"),
        payments=payments_of(order, order_id, status, gifts),
        refunds=reports_of(order, status, lines),
        email=mapping.label(billing.text("email")),
        postal_code=mapping.label(destination.text("postcode") or billing.text("postcode")),
        customer_name=mapping.full_name(*names),
        country=mapping.country(destination.text("country"), billing.text("country")),
        locale=mapping.code(meta(order, "wpml_language")),
        shipments=_shipments(order, lines, progress),
        test=any(meta(order, key) == mode for key, mode in _TEST_MODES.items()),
    )


def _charges(order: Fields, gifts: int) -> tuple[list[Charge], Charge]:
    entries = [
        Entry.of(kind, source)
        for kind in ("line_items", "fee_lines", "shipping_lines")
        for source in sorted(order.each(kind), key=lambda source: source.id("id"))
    ]
    settle(order, entries, gifts)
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
    total = money(order, "total") + gifts
    mapping.require_total("total", total, mapping.added_up(charges, False), order.currency)
    return lines, shipping


def _line(entry: Entry) -> Charge:
    source = entry.source
    name = html.unescape(source.text("name"))
    if entry.kind == "fee_lines":
        return Charge(str(source.id("id")), name, entry.net, tax=entry.tax, category="fees")
    source.require("quantity")
    # Goods sold by weight or length come back as one unit.
    count = source.number("quantity")
    quantity = 1 if count % 1 or not count else source.count("quantity")
    # Before tax, a price need not be whole cents: round it up, and let the discount take the difference.
    unit_price = -(-max(money(source, "subtotal", signed=True), entry.net) // quantity)
    gift_card = any(each.text("key").startswith(_GIFT_CARD_KEYS) for each in source.each("meta_data"))
    return Charge(
        str(source.id("id")),
        name,
        unit_price,
        quantity,
        discount=unit_price * quantity - entry.net,
        tax=entry.tax,
        category="gift_card" if gift_card else None,
        irreversible=gift_card,
        source_id=str(source.id("id")),
        sku=mapping.code(source.text("sku")),
        measure=f"{count.normalize():f}" if count % 1 else None,
    )


def _link_bundles(products: list[Fields], lines: list[Charge]) -> None:
    """Product Bundles and Composite Products name the parent's line, and WPC's plugin its product."""
    by_id = {line.line_id: line for line in lines}
    latest_of: dict[str, str] = {}
    for product in sorted(products, key=lambda source: source.id("id")):
        line_id = str(product.id("id"))
        parent = product.text("bundled_by") or product.text("composite_parent")
        parent = parent or latest_of.get(meta(product, "_woosb_parent_id"), "")
        if line_id in by_id and parent in by_id and parent != line_id:
            by_id[line_id].part_of = parent
        if product.has("product_id"):
            latest_of[product.text("product_id")] = line_id


def _shipments(order: Fields, lines: list[Charge], progress: str) -> list[mapping.Parcel]:
    """The tracking plugins do not say what each parcel holds, so all their numbers go on one shipment."""
    numbers = [
        parcel.text("tracking_number")
        for entry in order.each("meta_data")
        if entry.get("key") == "_wc_shipment_tracking_items" and isinstance(entry.get("value"), list)
        for parcel in entry.each("value")
    ]
    if not any(numbers) or progress not in ("shipped", "delivered"):
        return []
    units = {line.line_id: line.quantity for line in lines}
    tracking = ", ".join(filter(None, numbers))
    return [mapping.parcel(units, progress, order.time("date_completed_gmt"), tracking=tracking)]
