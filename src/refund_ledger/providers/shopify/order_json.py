"""An order from Shopify's REST API or its webhooks."""

from datetime import datetime

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

from .transactions import Refunds, payments_of

_MAX_EVENTS = 500
_SENT = ("fulfilled", "partial")
_NOT_YET_MOVING = ("", "label_printed", "label_purchased", "confirmed")


def to_record(order: Fields) -> OrderRecord:
    order.require("name", "currency", "created_at", "financial_status", "total_price", "line_items")
    # The customer paid, and is refunded, in the currency that they were shown.
    if order.word("presentment_currency") in ("", order.word("currency")):
        order = order.priced_in("currency")
    else:
        order = order.priced_in("presentment_currency", presentment=True)
    order_id = mapping.order_id(order.text("name"))
    # A CSV has no line ids, so both formats number the lines. An edit adds to the end, and removes none.
    items = sorted(order.each("line_items"), key=lambda item: item.id("id"))
    by_id = {item.id("id"): _line(item, number) for number, item in enumerate(items, 1)}
    if len(by_id) < len(items):
        raise BadInput("line_items: two have the same id. Use the export as Shopify gave it.")
    by_id = {item_id: line for item_id, line in by_id.items() if line.quantity}
    taxable = [by_id[item.id("id")] for item in items if item.flag("taxable") and item.id("id") in by_id]
    lines, shipping = _charges(order, list(by_id.values()), taxable)
    refunds = Refunds(order, by_id)
    payments = payments_of(order, order_id, refunds)
    status, delivered_at = _progress(order)
    for line in lines:
        line.irreversible |= status != "cancelled" and line.line_id in refunds.removed_lines
    customer = order.child("customer")
    addresses = (order.child(name).text("zip") for name in ("shipping_address", "billing_address"))
    return mapping.finish(
        lines,
        shipping,
        order.currency,
        order_id=order_id,
        customer_id=str(customer.id("id")) if customer.has("id") else mapping.guest(order_id),
        status=status,
        placed_at=order.time("processed_at") or order.time("created_at"),
        updated_at=order.time("updated_at"),
        shipped_at=_shipped_at(order),
        delivered_at=delivered_at,
        shipping_events=_shipping_events(order),
        tax_included=order.flag("taxes_included"),
        payments=list(payments.values()),
        refunds=refunds.reports(payments) if order.has("refunds") else None,
        email=mapping.label(order.text("email") or order.text("contact_email")),
        postal_code=mapping.label(next(filter(None, addresses), "")),
    )


def _line(item: Fields, number: int) -> Charge:
    if not item.has("price_set"):
        item.require("price")
    name, gift_card = item.text("name") or item.text("title"), item.flag("gift_card")
    tip = is_tip(name, item.text("sku"), item.flag("requires_shipping"))
    return Charge(
        str(number),
        name,
        item.money("price"),
        item.count("quantity"),
        discount=_allocated(item) or item.money("total_discount"),
        tax=_tax(item),
        category="gift_card" if gift_card else "tip" if tip else None,
        irreversible=gift_card,
    )


def is_tip(name: str, sku: str, shipped: bool) -> bool:
    return name.lower() == "tip" and not sku and not shipped


def _charges(order: Fields, goods: list[Charge], taxable: list[Charge]) -> tuple[list[Charge], Charge]:
    shipping = Charge("shipping", "Shipping", 0)
    for rate in order.each("shipping_lines"):
        price = rate.money("price")
        # `discounted_price` leaves out a free-shipping code in older versions of the API.
        marked_down = price - rate.money("discounted_price") if rate.has("discounted_price") else 0
        shipping.unit_price += price
        shipping.discount += _allocated(rate) or marked_down
        shipping.tax += _tax(rate)
    duties = [duty for item in order.each("line_items") for duty in item.each("duties")]
    duty = order.money("original_total_duties") or sum(duty.money("price") for duty in duties)
    lines = [
        *goods,
        *mapping.extra(
            "duties", "Duties", 0 if order.flag("duties_included") else duty, sum(map(_tax, duties))
        ),
        *mapping.extra("fees", "Fees", order.money("original_total_additional_fees")),
    ]
    charges, sold = [*lines, shipping], [line for line in goods if line.category != "tip"]
    # Old orders, and those that an app made, may state a discount or tax for the whole order only.
    mapping.spread_discount(
        order.money("total_discounts") - sum(c.discount for c in charges), sold, [shipping]
    )
    if not any(charge.tax for charge in charges):
        mapping.spread_tax(order.money("total_tax"), taxable, charges)
    total, parts = order.money("total_price"), mapping.added_up(charges, order.flag("taxes_included"))
    # A tip is usually a line already. Its total is given in the shop's currency only.
    tip = 0 if order.presentment or len(sold) < len(goods) else order.money("total_tip_received")
    tip = tip if parts + tip == total else 0
    mapping.require_total("total_price", total, parts + tip, order.currency)
    return lines + mapping.extra("tip", "Tip", tip), shipping


def _allocated(item: Fields) -> int:
    return sum(allocation.money("amount") for allocation in item.each("discount_allocations"))


def _tax(item: Fields) -> int:
    return sum(tax.money("price") for tax in item.each("tax_lines"))


def _parcels(order: Fields) -> list[Fields]:
    return [parcel for parcel in order.each("fulfillments") if parcel.word("status") == "success"]


def _progress(order: Fields) -> tuple[str, datetime | None]:
    parcels, fulfilment = _parcels(order), order.word("fulfillment_status")
    arrived = all(parcel.word("shipment_status") == "delivered" for parcel in parcels)
    if order.time("cancelled_at"):
        return "cancelled", None
    if parcels and arrived and fulfilment == "fulfilled":
        return "delivered", max(filter(None, (parcel.time("updated_at") for parcel in parcels)), default=None)
    return "shipped" if parcels or fulfilment in _SENT else "pending", None


def _shipped_at(order: Fields) -> datetime | None:
    """Cancelling an order, or a fulfilment that the carrier has moved, does not bring the goods back."""
    sent = [
        parcel
        for parcel in order.each("fulfillments")
        if parcel.word("status") == "success" or parcel.word("shipment_status") not in _NOT_YET_MOVING
    ]
    if sent or any(each.word("fulfillment_status") in _SENT for each in (order, *order.each("line_items"))):
        # With no date of their own, the goods had left by the time of the cancellation.
        dates = filter(None, (parcel.time("created_at") for parcel in sent))
        return min(dates, default=order.time("cancelled_at"))
    return None


def _shipping_events(order: Fields) -> list[dict[str, object]]:
    """Tracking numbers stay out: they lead to an address, and events are for good."""
    events = []
    for parcel in _parcels(order):
        carrier, news = parcel.text("tracking_company"), parcel.word("shipment_status")
        if at := parcel.time("created_at"):
            events.append((at, f"Shipped with {carrier}" if carrier else "Shipped"))
        if news and (at := parcel.time("updated_at")):
            events.append((at, news.replace("_", " ").capitalize()))
    return [{"at": at, "description": mapping.label(text)} for at, text in sorted(events)[-_MAX_EVENTS:]]
