"""Where a Shopify order's goods are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

_MAX_EVENTS = 500
_SENT = ("fulfilled", "partial")
_NOT_YET_MOVING = ("", "label_printed", "label_purchased", "confirmed")


def shipments_of(order: Fields, by_id: Mapping[int, Charge], lines: Sequence[Charge]) -> list[mapping.Parcel]:
    """None unless each fulfilment says what it holds, since a unit in no shipment counts as unsent."""
    parcels = sorted(_parcels(order), key=lambda parcel: parcel.id("id") if parcel.has("id") else 0)
    contents = [_contents(parcel, by_id) for parcel in parcels]
    if not contents or not all(contents):
        return []
    contents[0] |= mapping.not_goods(lines)
    shipments = [_shipment(parcel, units) for parcel, units in zip(parcels, contents, strict=True)]
    unsent = Counter({line.line_id: line.quantity for line in lines}) - sum(contents, Counter())
    for parcel in filter(_left_though_cancelled, order.each("fulfillments")):
        if units := _contents(parcel, by_id) & unsent:
            # With no date it never counts as delivered, and it cannot be cancelled as unsent either.
            shipments.append(mapping.parcel(units, "shipped"))
            unsent -= units
    return shipments


def carriers_report(order: Fields) -> bool:
    news = [parcel.word("shipment_status") for parcel in _parcels(order)]
    return bool(news) and not any(word in _NOT_YET_MOVING for word in news)


def progress(order: Fields) -> tuple[str, datetime | None]:
    parcels, fulfilment = _parcels(order), order.word("fulfillment_status")
    arrived = all(parcel.word("shipment_status") == "delivered" for parcel in parcels)
    if order.time("cancelled_at"):
        return "cancelled", None
    if parcels and arrived and fulfilment == "fulfilled":
        return "delivered", max(filter(None, (parcel.time("updated_at") for parcel in parcels)), default=None)
    return "shipped" if parcels or fulfilment in _SENT else "pending", None


def shipped_at(order: Fields) -> datetime | None:
    """Cancelling an order, or a fulfilment that the carrier has moved, does not bring the goods back."""
    sent = [*_parcels(order), *filter(_left_though_cancelled, order.each("fulfillments"))]
    if sent or any(each.word("fulfillment_status") in _SENT for each in (order, *order.each("line_items"))):
        # With no date of their own, the goods had left by the time of the cancellation.
        dates = filter(None, (parcel.time("created_at") for parcel in sent))
        return min(dates, default=order.time("cancelled_at"))
    return None


def shipping_events(order: Fields) -> list[dict[str, object]]:
    """Tracking numbers stay out: they lead to an address, and events are for good."""
    events = []
    for parcel in _parcels(order):
        carrier, news = parcel.text("tracking_company"), parcel.word("shipment_status")
        if at := parcel.time("created_at"):
            events.append((at, f"Shipped with {carrier}" if carrier else "Shipped"))
        if news and (at := parcel.time("updated_at")):
            events.append((at, news.replace("_", " ").capitalize()))
    return [{"at": at, "description": mapping.label(text)} for at, text in sorted(events)[-_MAX_EVENTS:]]


def _parcels(order: Fields) -> list[Fields]:
    return [parcel for parcel in order.each("fulfillments") if parcel.word("status") == "success"]


def _left_though_cancelled(parcel: Fields) -> bool:
    return parcel.word("status") != "success" and parcel.word("shipment_status") not in _NOT_YET_MOVING


def _contents(parcel: Fields, by_id: Mapping[int, Charge]) -> Counter[str]:
    units: Counter[str] = Counter()
    for item in parcel.each("line_items"):
        if count := item.count("quantity"):
            if item.id("id") not in by_id:
                raise item.refused("id", f"is not one of the order's line_items: {count} shipped, 0 ordered")
            units[by_id[item.id("id")].line_id] += count
    return units


def _shipment(parcel: Fields, units: Counter[str]) -> mapping.Parcel:
    has_arrived = parcel.word("shipment_status") == "delivered"
    return mapping.parcel(
        units,
        "delivered" if has_arrived else "shipped",
        shipped_at=parcel.time("created_at"),
        delivered_at=parcel.time("updated_at") if has_arrived else None,
        tracking=parcel.text("tracking_number"),
    )
