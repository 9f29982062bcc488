"""A customer: who they are, and their orders, refunds, cases, strikes and flags."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import reduce
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Response

from ledger.domain.common.errors import NotFound
from ledger.domain.common.values import Id, Label
from ledger.domain.order_stream.events import Event
from ledger.domain.policy.screening import most_urgent_first
from ledger.domain.streams import customer as stream
from ledger.finance.replay import replay
from ledger.services import Ledger
from ledger.services.case_file import Note
from ledger.services.search import PAGE, page_count
from ledger.store.streams import CUSTOMER
from refund_ledger.web.console.search import Page
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


class CaseSummary(NamedTuple):
    opened: stream.CaseOpened
    is_open: bool
    reasons: list[str]
    notes: list[Note]


class Mark(NamedTuple):
    """Something that counts against the customer, or that clears them."""

    at: datetime
    sentence: str
    order_id: str | None = None
    reason: str = ""
    note: Note | None = None


@router.get("/customer")
def show_customer(
    visit: Visiting,
    customer_id: Annotated[Id, Query(alias="id")],
    orders: Page = 1,
    cases: Page = 1,
    before: Label = "",
) -> Response:
    """`orders` and `cases` are page numbers, and `before` is the last refund of the page before."""
    ledger = visit.ledger
    who, events = ledger.search.customer(customer_id), _events_of(ledger, customer_id)
    customer = reduce(stream.evolve, events, stream.Customer())
    pages = {"orders": page_count(who.order_count), "cases": page_count(len(customer.cases))}
    orders, cases = min(orders, pages["orders"]), min(cases, pages["cases"])
    refunds = ledger.queues.latest("customer_id", customer_id, before or None, PAGE + 1)
    notes, rules = ledger.customers.notes(customer_id), ledger.admin.state().policy.customers
    return visit.page(
        "customer.html",
        who=who,
        customer=customer,
        erased_at=max((each.at for each in events if isinstance(each, stream.CustomerErased)), default=None),
        orders=ledger.search.orders_of(customer_id, orders),
        refunds=refunds[:PAGE],
        has_older_refunds=len(refunds) > PAGE,
        cases=list(_cases(customer, notes, cases)),
        marks=list(_marks(events, notes))[::-1],
        recent_strikes=customer.recent_strikes(rules, ledger.store.clock()),
        linked=[
            (other, state.flagged, state.recent_strikes(rules, ledger.store.clock()))
            for other, state in ledger.customers.linked(customer_id, ledger.store.skipping()).items()
        ],
        rules=rules,
        position={"id": customer_id, "orders": orders, "cases": cases, "before": before},
        pages=pages,
    )


def _events_of(ledger: Ledger, customer_id: str) -> list[Event]:
    with suppress(NotFound):
        return [entry.event for entry in replay(ledger.store, CUSTOMER + customer_id)]
    return []


def _cases(customer: stream.Customer, notes: Sequence[Note], page: int) -> Iterator[CaseSummary]:
    """Those that are open come first, and then the newest."""
    is_open = {case_id: case_id not in customer.closed_cases for case_id in customer.cases}
    ranked = sorted(customer.cases.values(), key=lambda case: (is_open[case.case_id], case.at), reverse=True)
    for opened in ranked[(page - 1) * PAGE : page * PAGE]:
        reasons = most_urgent_first(customer.reasons_for(opened.case_id))
        its_notes = [note for note in notes if note.case_id == opened.case_id]
        yield CaseSummary(opened, is_open[opened.case_id], reasons, its_notes)


def _marks(events: Sequence[Event], notes: Sequence[Note]) -> Iterator[Mark]:
    liftings = (note for note in notes if note.act == "unflagged")
    for event in events:
        match event:
            case stream.StrikeRecorded(code="order_not_found"):
                yield Mark(
                    event.at, "A strike, for a refund asked for", event.order_id, "it is another customer's"
                )
            case stream.StrikeRecorded():
                yield Mark(event.at, "A strike, for a refund that was blocked", event.order_id, event.code)
            case stream.CustomerFlagged():
                yield Mark(event.at, "Flagged as a fraud risk, for too many strikes")
            case stream.CustomerUnflagged():
                by = f" by {event.by}" if event.by else ""
                sentence = f"The flag was lifted{by}, and the strikes before it no longer count"
                yield Mark(event.at, sentence, note=next(liftings))
