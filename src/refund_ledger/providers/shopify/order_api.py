"""An order from the GraphQL API. It is put in the REST API's shape, so that one mapping reads both."""

from collections.abc import Iterable
from datetime import datetime

from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.shop_updates.partial_versions import PartialRecord
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields

from . import objects, order_json, payments

Json = dict[str, object]

_FULFILMENT = {"FULFILLED": "fulfilled", "PARTIALLY_FULFILLED": "partial"}
# Of these the REST API says nothing, since no carrier has reported.
_NO_NEWS = (None, "FULFILLED", "MARKED_AS_FULFILLED", "SUBMITTED", "CANCELED", "LABEL_VOIDED")


def to_record(order: objects.Order) -> OrderRecord:
    record = order_json.to_record(Fields(_order(order)))
    products = {line.id: line.product for line in order.line_items.nodes}
    lines = tuple(
        line.model_copy(
            update={
                "category": line.category or mapping.label(product.product_type.strip()),
                "tags": tuple(mapping.tags(",".join(product.tags))),
            }
        )
        if (product := products.get(line.source_id or ""))
        else line
        for line in record.lines
    )
    paid_to = {each.receipt.reference: each.payment for each in payments.repayments(order)}
    taken = payments.payments(order)
    known = {payment.reference for payment in taken}
    refunds = tuple(
        refund.model_copy(update={"payment": payment if payment in known else None})
        for refund in record.refunds or ()
        for payment in [paid_to.get(refund.reference)]
    )
    assert isinstance(record, PartialRecord)
    stated = {name: getattr(record, name) for name in PartialRecord.model_fields}
    facts = {"lines": lines, "payments": taken, "refunds": refunds, "guessed": record.guessed - {"payments"}}
    return PartialRecord(**stated | facts | {"renames_payments": True})


def _order(order: objects.Order) -> Json:
    customer = order.customer
    return {
        "name": order.name,
        "currency": order.presentment_currency_code,
        "created_at": _time(order.created_at),
        "processed_at": _time(order.processed_at),
        "updated_at": _time(order.updated_at),
        "cancelled_at": _time(order.cancelled_at),
        "test": order.test,
        "tags": ",".join(order.tags),
        "email": order.email,
        "customer_locale": order.customer_locale,
        "taxes_included": order.taxes_included,
        "duties_included": order.duties_included,
        "financial_status": order.display_financial_status or "pending",
        "fulfillment_status": _FULFILMENT.get(order.display_fulfillment_status),
        "total_price": _sum(order.total_price_set),
        "total_tax": _sum(order.total_tax_set),
        "total_discounts": _sum(order.total_discounts_set),
        "total_tip_received": _sum(order.total_tip_received_set),
        "original_total_duties": _sum(order.original_total_duties_set),
        "original_total_additional_fees": _sum(order.original_total_additional_fees_set),
        "total_outstanding": "0",  # The transactions say what was paid.
        "customer": customer
        and customer.model_dump() | {"id": customer.number, "tags": ",".join(customer.tags)},
        "shipping_address": order.shipping_address and order.shipping_address.model_dump(),
        "billing_address": order.billing_address and order.billing_address.model_dump(),
        "line_items": [_line(line) for line in order.line_items.nodes],
        "shipping_lines": [_charge(rate, rate.original_price_set) for rate in order.shipping_lines.nodes],
        "fulfillments": [_fulfilment(parcel) for parcel in order.fulfillments],
        "transactions": _transactions(order.transactions),
        "refunds": [_refund(refund) for refund in order.refunds],
    }


def _line(line: objects.Line) -> Json:
    return _charge(line, line.original_unit_price_set) | {
        "id": line.number,
        "name": line.name,
        "sku": line.sku,
        "quantity": line.quantity,
        "taxable": line.taxable,
        "gift_card": line.is_gift_card,
        "requires_shipping": line.requires_shipping,
        "duties": [{"price": _sum(duty.price), "tax_lines": _taxes(duty.tax_lines)} for duty in line.duties],
    }


def _charge(charge: objects.Line | objects.Rate, price: objects.Sum) -> Json:
    discounts = [{"amount": _sum(each.allocated_amount_set)} for each in charge.discount_allocations]
    return {"price": _sum(price), "discount_allocations": discounts, "tax_lines": _taxes(charge.tax_lines)}


def _taxes(taxes: Iterable[objects.Tax]) -> list[Json]:
    return [{"price": _sum(tax.price_set)} for tax in taxes]


def _fulfilment(parcel: objects.Fulfilment) -> Json:
    news = None if parcel.display_status in _NO_NEWS else parcel.display_status
    has_arrived = parcel.delivered_at or news == "PICKED_UP"
    return {
        "id": parcel.number,
        "status": parcel.status,
        "shipment_status": "delivered" if has_arrived else news,
        "created_at": _time(parcel.created_at),
        "updated_at": _time(parcel.delivered_at or parcel.updated_at),
        "tracking_company": next((each.company for each in parcel.tracking_info), None),
        "tracking_number": next((each.number for each in parcel.tracking_info), None),
        "line_items": [
            {"id": units.line_item.number, "quantity": units.quantity}
            for units in parcel.fulfillment_line_items.nodes
        ],
    }


def _refund(refund: objects.Refund) -> Json:
    return {
        "id": refund.number,
        "note": refund.note,
        "created_at": _time(refund.created_at),
        "processed_at": _time(refund.processed_at),
        "transactions": _transactions(refund.transactions.nodes),
        "refund_shipping_lines": [
            {"subtotal_amount": _sum(rate.subtotal_amount_set)} for rate in refund.refund_shipping_lines.nodes
        ],
        "refund_line_items": [
            {
                "line_item_id": line.line_item.number,
                "quantity": line.quantity,
                "subtotal": _sum(line.subtotal_set),
                "total_tax": _sum(line.total_tax_set),
            }
            for line in refund.refund_line_items.nodes
        ],
    }


def _transactions(transactions: Iterable[objects.Transaction]) -> list[Json]:
    return [
        {
            "kind": each.kind,
            "status": each.status,
            "gateway": each.gateway,
            "amount": _sum(each.amount_set),
            "currency": each.amount_set.currency,
            "processed_at": _time(each.created_at),
        }
        for each in sorted(transactions, key=lambda each: each.number)
    ]


def _sum(money: objects.Sum | None) -> str | None:
    return f"{money.amount:f}" if money else None


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
