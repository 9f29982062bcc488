"""An order: whose it is, what is paid, held and left, its customer's history, and its timeline."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Query, Response

from ledger.domain.common.values import Id
from ledger.domain.order_stream.events import CommandAccepted, Event, RefundEvent
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, SURPLUS, line_part
from ledger.finance.replay import replay
from ledger.services import Ledger
from ledger.store.projections import refund_row
from ledger.store.streams import ORDER
from refund_ledger.presentation.refund_terms import describe_whereabouts
from refund_ledger.web.console.records import RecordsPage, record_facts
from refund_ledger.web.console.timeline import is_told, narrate
from refund_ledger.web.console.visit import Visiting

router = APIRouter()

HISTORY_SHOWN = 8


class PartRow(NamedTuple):
    name: str
    line_id: str | None
    units: int
    units_left: int
    paid: int
    held: int
    refunded: int
    fees: int
    replaced: int
    left: int
    whereabouts: str


class Moment(NamedTuple):
    at: datetime
    refund_id: str | None
    sentence: str
    note: str | None


@router.get("/order")
def show_order(
    visit: Visiting, order_id: Annotated[Id, Query(alias="id")], page: RecordsPage = 1
) -> Response:
    order_id = visit.ledger.orders.identify(order_id)
    state, events = visit.ledger.orders.get(order_id), stream_of(visit.ledger, order_id)
    facts = order_facts(visit.ledger, state, events) | record_facts(state, events, page=page)
    contact = visit.ledger.orders.contact(state)
    tracking = dict(enumerate(contact.get("tracking", ())))
    return visit.page(
        "order.html",
        refund=None,
        contact=contact,
        refunds=[(refund_row(state, refund), refund) for refund in reversed(state.refunds.values())],
        parcels=[(parcel, tracking.get(index)) for index, parcel in enumerate(state.order.shipments)],
        **facts,
    )


def stream_of(ledger: Ledger, order_id: str) -> list[Event]:
    return [entry.event for entry in replay(ledger.store, ORDER + order_id)]


def order_facts(ledger: Ledger, state: OrderState, events: list[Event]) -> dict[str, Any]:
    order = state.order
    return {
        "state": state,
        "order": order,
        "currency": order.currency,
        "parts": _parts(state),
        "customer": ledger.customers.get(order.customer_id),
        "history": ledger.queues.latest("customer_id", order.customer_id, limit=HISTORY_SHOWN),
        "timeline": [_moment(ledger, event, state) for event in events if is_told(event, state)],
    }


def _parts(state: OrderState) -> list[PartRow]:
    held: Counter[str] = Counter()
    fees: Counter[str] = Counter()
    replaced: Counter[str] = Counter()
    for refund in state.refunds.values():
        fees.update({share.part: share.fees for share in refund.taken})
        for leg in refund.legs:
            amounts = {share.part: share.amount for share in refund.shares_of(leg.plan)}
            if leg.is_open:
                held.update(amounts)
            elif leg.holds_money and refund.is_replacement:
                replaced.update(amounts)
    named: list[tuple[str, str, str | None]] = [
        (line_part(line.line_id), line.name or line.line_id, line.line_id) for line in state.order.lines
    ]
    rows = []
    for key, name, line_id in [*named, (SHIPPING, "Shipping", None), (SURPLUS, "Beyond the total", None)]:
        part, left = state.parts[key], state.left[key]
        if line_id or part.paid or left.money:
            refunded = part.paid - left.money - held[key] - fees[key] - replaced[key]
            sums = part.paid, held[key], refunded, fees[key], replaced[key], left.money
            where = describe_whereabouts(state, state.order.lines_by_id[line_id]) if line_id else ""
            rows.append(PartRow(name, line_id, part.units, left.units, *sums, where))
    return rows


def _moment(ledger: Ledger, event: Event, state: OrderState) -> Moment:
    note = ledger.refunds.reveal(event.note).get("note") if isinstance(event, CommandAccepted) else None
    refund_id = event.refund_id if isinstance(event, RefundEvent) else None
    return Moment(event.at, refund_id, narrate(event, state), note)
