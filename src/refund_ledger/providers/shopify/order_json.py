"""An order from Shopify's REST API or its webhooks."""

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

from . import fulfilments
from .transactions import Refunds, payments_of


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
    status, delivered_at = fulfilments.progress(order)
    for line in lines:
        line.removed = min(refunds.removed[line.line_id], line.quantity)
    shipments = fulfilments.shipments_of(order, by_id, lines)
    customer, destination, billing = map(order.child, ("customer", "shipping_address", "billing_address"))
    people = (customer, billing, destination)
    # Webhooks of newer API versions leave out the customer's tags, which is not to say that there are none.
    can_clear = {
        "tags": order.mentions("tags"),
        "customer_tags": customer.mentions("tags"),
        "removed": order.has("refunds"),
        "delivered_at": fulfilments.carriers_report(order),
    }
    lists_parcels = bool(shipments) or (order.has("fulfillments") and status in ("pending", "cancelled"))
    return mapping.finish(
        lines,
        shipping,
        order.currency,
        can_clear=[name for name, is_stated in can_clear.items() if is_stated],
        guessed=[] if lists_parcels else ["shipments"],
        order_id=order_id,
        customer_id=str(customer.id("id")) if customer.has("id") else mapping.guest(order_id),
        status=status,
        placed_at=order.time("processed_at") or order.time("created_at"),
        updated_at=order.time("updated_at"),
        shipped_at=fulfilments.shipped_at(order),
        delivered_at=delivered_at,
        shipping_events=fulfilments.shipping_events(order),
        shipments=shipments,
        tax_included=order.flag("taxes_included"),
        payments=list(payments.values()),
        refunds=refunds.reports(payments) if order.has("refunds") else None,
        email=mapping.label(order.text("email") or order.text("contact_email")),
        postal_code=mapping.label(destination.text("zip") or billing.text("zip")),
        customer_name=mapping.full_name(
            *((each.text("first_name"), each.text("last_name")) for each in people)
        ),
        country=mapping.country(destination.text("country_code"), billing.text("country_code")),
        locale=mapping.code(order.text("customer_locale")),
        tags=mapping.tags(order.text("tags")),
        customer_tags=mapping.tags(customer.text("tags")),
        test=order.flag("test"),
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
        source_id=f"gid://shopify/LineItem/{item.id('id')}",
        sku=mapping.code(item.text("sku")),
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
