"""A version in a shop's own format says less than ours can, and must not erase the rest."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from ledger.domain.common.money import fill
from ledger.domain.common.values import Value
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item, Line, Order, Payment, line_part
from ledger.domain.orders.order_format import OrderRecord, TrackedShipment
from ledger.domain.orders.units import Whereabouts
from ledger.domain.shop_updates.frozen_terms import with_old_names

V = TypeVar("V", bound=Value)
Guess = Literal["customer_id", "payments", "prices", "shipments"]

_ORDER_FACTS = (
    *("promised_by", "delivered_at", "shipping_events", "customer_tier", "fraud_signal"),
    *("country", "locale", "tags", "customer_tags", "test"),
)
_PERSONAL_FACTS = ("customer_name", "links", "email", "postal_code")
_LINE_FACTS = ("source_id", "sku", "name", "category", "final_sale", "irreversible", "tags", "part_of")
_PRICES = ("currency", "lines", "discount", "shipping", "tax_included")


class PartialRecord(OrderRecord):
    """An empty field means "not said", unless `can_clear` names it.

    `guessed` names what the reader had to make up or work out, which gives way to what is known.
    One that `renames_payments` has names of its own for them, so a new name is no correction.
    """

    can_clear: frozenset[str] = frozenset()
    guessed: frozenset[Guess] = frozenset()
    renames_payments: bool = False


def completed(record: OrderRecord, state: OrderState | None, details: Mapping[str, Any]) -> OrderRecord:
    """The version, with what it cannot say taken from the order and its personal `details` as they stand."""
    if state is None or not isinstance(record, PartialRecord):
        return record
    old, new = state.order, record
    if "customer_id" in new.guessed:
        new = _with(new, customer_id=old.customer_id)
    new = _with_prices(old, new)
    new = _with(new, payments=_payments(old, new))
    if new.renames_payments:
        new = with_old_names(state, new)
    new = _without_our_refunds_as_removals(state, new)
    new = _with_progress(old, new, details.get("tracking", ()))
    new = _keeping(old, new, (name for name in _ORDER_FACTS if name not in new.can_clear))
    if new.customer_id != old.customer_id:
        return new
    personal = {name: details[name] for name in _PERSONAL_FACTS if name in details and not getattr(new, name)}
    return _with(new, **personal)


def _with(model: V, **changes: object) -> V:
    """Unlike `model_copy`, this leaves the cached sums behind."""
    return type(model)(**{name: getattr(model, name) for name in type(model).model_fields} | changes)


def _keeping(old: Value, new: V, names: Iterable[str]) -> V:
    kept = {name: getattr(old, name) for name in names if getattr(old, name) and not getattr(new, name)}
    return _with(new, **kept) if kept else new


def _with_prices(old: Order, new: PartialRecord) -> PartialRecord:
    if "prices" in new.guessed:
        prices = {name: getattr(old, name) for name in _PRICES}
        if new.currency != old.currency:
            # These are the shop's own books, and say nothing about what the customer paid.
            return _with(new, **prices, payments=old.payments, refunded_total=None)
        if _is_the_same_sale(old, new):
            lines = tuple(
                _keeping(new.lines_by_id.get(was.line_id, was), was, _LINE_FACTS) for was in old.lines
            )
            return _with(new, **prices | {"lines": lines})
    by_source = {line.source_id: line for line in old.lines if line.source_id}
    lines = tuple(
        _line(by_source.get(line.source_id or "") or old.lines_by_id.get(line.line_id), line, new)
        for line in new.lines
    )
    shipping = new.shipping
    if shipping.standard_price is None:
        shipping = _with(shipping, standard_price=old.shipping.standard_price)
    return _with(new, lines=lines, shipping=shipping)


def _is_the_same_sale(old: Order, new: Order) -> bool:
    """The two then differ only in how they spread tax and discounts over the lines."""

    def sold(order: Order) -> set[tuple[str, int, int]]:
        return {(line.line_id, line.quantity, line.unit_price) for line in order.lines}

    totals = old.total, sum(part.paid for part in old.parts_as_sold.values())
    return new.total in totals and sold(new) <= sold(old)


def _line(old: Line | None, line: Line, new: PartialRecord) -> Line:
    if old is None:
        return line
    names = [name for name in _LINE_FACTS if name != "part_of" or old.part_of in new.lines_by_id]
    if line.quantity == old.quantity:
        names += ["measure"] if "removed" in new.can_clear else ["measure", "removed"]
    return _keeping(old, line, names)


def _payments(old: Order, new: PartialRecord) -> tuple[Payment, ...]:
    known = {payment.reference: payment for payment in old.payments}
    taken = [each for each in old.payments if each.captured and not each.capture_unconfirmed]
    is_same = known.keys() == {payment.reference for payment in new.payments}
    # A total that was only worked out may still count the lines that were removed.
    may_overstate = "prices" in new.guessed and any(line.removed for line in new.lines)
    is_stated = "payments" not in new.guessed or (is_same and not may_overstate)
    if is_stated or not taken or len(new.payments) != 1 or new.currency != old.currency:
        return tuple(_keeping(known.get(each.reference, each), each, ["account"]) for each in new.payments)
    # Money that was taken stays with the payments that took it. Only what is more is the new one's.
    (guess,) = new.payments
    stated = guess.captured
    if may_overstate:
        stated = min(stated, max(new.total, sum(each.captured for each in taken)))
    amounts = fill(stated, [each.captured for each in taken])
    kept = {each.reference: _with(each, captured=cut) for each, cut in zip(taken, amounts, strict=True)}
    if more := stated - sum(amounts):
        base = kept.get(guess.reference) or _with(guess, captured=0)
        kept[guess.reference] = _with(base, captured=base.captured + more)
    return tuple(kept.values())


def _without_our_refunds_as_removals(state: OrderState, new: PartialRecord) -> PartialRecord:
    """Staff may take a unit off the order because the ledger has refunded it. The shop then shows its
    price as owed. If that money has gone towards other goods instead, finance has to hear of it.
    """
    if not any(line.removed for line in new.lines):
        return new
    paid = [
        share
        for refund in state.refunds.values()
        if any(leg.status == "succeeded" for leg in refund.legs)
        for share in refund.taken
    ]

    def unpaid(line: Line) -> int:
        return max(0, line.quantity - sum(s.units for s in paid if s.part == line_part(line.line_id)))

    lines = tuple(_with(line, removed=min(line.removed, unpaid(line))) for line in new.lines)
    restored = _with(new, lines=lines)
    return restored if restored.total <= sum(payment.captured for payment in new.payments) else new


def _with_progress(old: Order, new: PartialRecord, tracking: Iterable[str | None]) -> PartialRecord:
    changes: dict[str, object] = {}
    if old.shipped_at and new.has_left and ("shipments" in new.guessed or not new.shipped_at):
        changes["shipped_at"] = old.shipped_at
    shipments = new.shipments
    if "shipments" in new.guessed and old.shipments:
        shipments = _known_parcels(old, new, tracking)
        shipments += _sent_since(_with(new, shipments=shipments), new)
    if "delivered_at" not in new.can_clear:
        shipments = tuple(_still_delivered(old, parcel) for parcel in shipments)
        has_arrived = all(parcel.status != "shipped" for parcel in shipments)
        if (old.status, new.status) == ("delivered", "shipped") and has_arrived:
            changes["status"] = "delivered"
    return _with(new, shipments=shipments, **changes)


def _known_parcels(old: Order, new: Order, tracking: Iterable[str | None]) -> tuple[TrackedShipment, ...]:
    numbers = dict(enumerate(tracking))
    parcels = (
        TrackedShipment(
            **dict(parcel) | {"items": tuple(i for i in parcel.items if i.line_id in new.lines_by_id)},
            tracking=numbers.get(index),
        )
        for index, parcel in enumerate(old.shipments)
    )
    return tuple(_keeping(new, parcel, ["shipped_at"]) for parcel in parcels if parcel.items)


def _sent_since(known: Order, new: Order) -> tuple[TrackedShipment, ...]:
    """One more parcel, for the units that have surely left and that no known parcel holds."""
    dated = tuple(parcel for parcel in new.shipments if parcel.shipped_at)
    shipped_at = dated[0].shipped_at if dated else new.shipped_at
    if new.status not in ("shipped", "delivered") or not (shipped_at or new.status == "delivered"):
        return ()
    before, now = Whereabouts(known), Whereabouts(_with(new, shipments=dated))
    items = tuple(
        Item(line_id=line.line_id, quantity=more)
        for line in new.lines
        if (more := min(now.sent(line.line_id), line.quantity - line.removed) - before.sent(line.line_id)) > 0
    )
    return (TrackedShipment(items=items, status=new.status, shipped_at=shipped_at),) if items else ()


def _still_delivered(old: Order, parcel: TrackedShipment) -> TrackedShipment:
    """A carrier that does not report to the shop may have reported to whoever told the ledger."""
    if parcel.status == "cancelled" or parcel.delivered_at:
        return parcel
    earlier = [
        each
        for each in old.shipments
        if set(each.items) == set(parcel.items) and each.shipped_at in (None, parcel.shipped_at)
    ]
    known = next(iter(earlier), None) if old.shipments else old
    if known is None or known.status != "delivered":
        return parcel
    at = known.delivered_at
    if at and parcel.shipped_at and at < parcel.shipped_at:
        return parcel
    return _with(parcel, status="delivered", delivered_at=at)
