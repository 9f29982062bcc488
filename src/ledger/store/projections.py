"""Tables for look-up. Each row is a pure function of one stream's state, so `verify` can check it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ledger.domain.order_stream.customer_messages import reasons
from ledger.domain.order_stream.discrepancies import Orderless
from ledger.domain.order_stream.refund import Queue, Refund, Status, Tier
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.provider import REPLACEMENT, ProviderRefund
from ledger.domain.policy.screening import URGENT
from ledger.domain.projections.bookings import Booked, Booking
from ledger.domain.projections.decision_outcomes import DecisionOutcome, observe
from ledger.domain.projections.external_bookings import ExternalBooking
from ledger.domain.streams.customer import Customer
from ledger.store.batch import Write
from ledger.store.connection import Connection
from ledger.store.past_rows import PAST_BATCHES, PAST_DECISIONS
from ledger.store.streams import ORDER
from ledger.store.table import Row, Table


class OrderRow(NamedTuple):
    order_id: str
    customer_id: str
    currency: str
    placed_at: datetime
    total: int
    outside: int  # refunded without the ledger
    status: str
    contact: str | None  # the digest of the name, email address and so on


class PaymentRow(NamedTuple):
    order_id: str
    reference: str
    provider: str
    account: str
    captured: int
    committed: int


class RefundRow(NamedTuple):
    refund_id: str
    order_id: str
    customer_id: str
    conversation_id: str | None
    workflow_id: str
    reason: str
    tier: Tier
    checks: str  # the codes that explain the tier, with spaces between
    status: Status
    is_open: bool
    queue: Queue | None
    amount: int
    auto_amount: int
    currency: str
    proposed_at: datetime
    fees: int
    refund_to: str | None
    pay_by: datetime | None
    is_due_soon: bool


class DiscrepancyRow(NamedTuple):
    discrepancy_id: str
    stream: str
    order_id: str | None
    is_open: bool
    kind: str
    detail: str
    raised_at: datetime


class Transfer(NamedTuple):
    """A refund that the ledger believes a provider holds. One made elsewhere is not `is_ours`."""

    order_id: str
    reference: str
    provider: str
    account: str
    leg_id: str | None
    is_ours: bool
    amount: int
    currency: str
    status: str
    created_at: datetime
    changed_at: datetime
    transaction: str | None
    failure_transaction: str | None


class ListedRow(NamedTuple):
    """What an entry of the shop's list adds to the money that providers confirm."""

    order_id: str
    record: str
    currency: str
    proved: int
    in_doubt: int
    happened_at: datetime
    recorded_at: datetime


class ReceiptRow(NamedTuple):
    leg_id: str
    order_id: str
    method: str
    reference: str


class CaseRow(NamedTuple):
    case_id: str
    customer_id: str
    order_id: str | None
    why: str
    is_open: bool
    opened_at: datetime
    is_urgent: bool


ORDERS = Table("orders", OrderRow._fields)
OBSERVATIONS = Table("observations", DecisionOutcome._fields)
PAYMENTS = Table("payments", PaymentRow._fields, key_length=2)
REFUNDS = Table("refunds", RefundRow._fields)
QUOTES = Table("quotes", ("quote_id", "order_id"))
DISCREPANCIES = Table("discrepancies", DiscrepancyRow._fields, owner="stream")
CASES = Table("cases", CaseRow._fields, owner="customer_id")

TRANSFERS = Table("transfers", Transfer._fields, key_length=2)
BOOKINGS = Table("bookings", Booking._fields, key_length=3)
EXTERNAL_BOOKINGS = Table("external_bookings", ExternalBooking._fields, key_length=6)
LISTED_REFUNDS = Table("listed_refunds", ListedRow._fields, key_length=2)
RECEIPTS = Table("receipts", ReceiptRow._fields)
CATEGORY_CHARGES = Table(
    "category_charges",
    ("refund_id", "product", "order_id", "day", "currency", "reason", "amount"),
    key_length=2,
)
EVIDENCE = Table("evidence", ("order_id", "request_id", "details", "is_used"), key_length=2)
STRIKES = Table("strikes", ("customer_id", "position", "struck_at"), owner="customer_id", key_length=2)
FLAGS = Table("flags", ("customer_id", "flagged"), owner="customer_id")
HEADS = Table("heads", ("stream", "version", "hash"), owner="stream")
TABLES = (
    HEADS,
    PAYMENTS,
    REFUNDS,
    QUOTES,
    DISCREPANCIES,
    CASES,
    TRANSFERS,
    BOOKINGS,
    EXTERNAL_BOOKINGS,
    LISTED_REFUNDS,
    RECEIPTS,
    ORDERS,
    OBSERVATIONS,
    PAST_DECISIONS,
    PAST_BATCHES,
    CATEGORY_CHARGES,
    EVIDENCE,
    STRIKES,
    FLAGS,
)

# The two projections that span streams.
AUTO_BUDGET = (
    "SELECT proposed_at::date AS day, currency, sum(auto_amount) AS spent"
    " FROM ledger.refunds WHERE auto_amount > 0 GROUP BY 1, 2"
)
CATEGORY_BUDGET = (
    "SELECT day, currency, reason, product, sum(amount) AS spent"
    " FROM ledger.category_charges GROUP BY 1, 2, 3, 4"
)

Rows = dict[Table, Sequence[Row]]


def order_rows(state: OrderState) -> Rows:
    order, order_id, balances = state.order, state.order.order_id, state.payments
    in_goods = {key for key, seen in state.external.refunds.items() if seen.method == REPLACEMENT}
    outside = sum(refund.amount for refund in state.elsewhere if refund.key not in in_goods)
    return {
        ORDERS: [
            OrderRow(
                order_id,
                order.customer_id,
                order.currency,
                order.placed_at,
                order.total,
                outside,
                order.status,
                state.contact,
            )
        ],
        OBSERVATIONS: [observe(order, refund) for refund in state.refunds.values()],
        PAYMENTS: [
            PaymentRow(
                order_id,
                p.reference,
                p.provider,
                p.account or "",
                balances[p.reference].captured,
                balances[p.reference].committed,
            )
            for p in state.order.payments
        ],
        REFUNDS: [refund_row(state, refund) for refund in state.refunds.values()],
        CATEGORY_CHARGES: list(_category_charges(state)),
        EVIDENCE: _evidence(state),
        QUOTES: [(quote_id, order_id) for quote_id in state.quotes],
        TRANSFERS: list({row.reference: row for row in _transfers(state)}.values()),
        LISTED_REFUNDS: list(_listed(state)),
        RECEIPTS: list(_receipts(state)),
        **discrepancy_rows(ORDER + order_id, order_id, state),
    }


def booked_rows(booked: Booked) -> Rows:
    """The order's rows, and the bookings of the events that led to them."""
    assert booked.state is not None
    return order_rows(booked.state) | {BOOKINGS: booked.ours, EXTERNAL_BOOKINGS: booked.external}


def discrepancy_rows(stream: str, order_id: str | None, state: OrderState | Orderless) -> Rows:
    return {
        DISCREPANCIES: [
            DiscrepancyRow(
                key, stream, order_id, key not in state.resolved, raised.kind, raised.detail, raised.at
            )
            for key, raised in state.discrepancies.items()
        ]
    }


def _listed(state: OrderState) -> Iterator[ListedRow]:
    order = state.order
    for key, entry in state.external.entries.items():
        if state.books.adds(key):
            sums = state.books.proved.get(key, 0), state.books.doubted.get(key, 0)
            known_at = entry.made_at if entry.is_total else state.external.known_at[entry.references[0]]
            yield ListedRow(order.order_id, key, order.currency, *sums, entry.made_at, known_at)


def _category_charges(state: OrderState) -> Iterator[Row]:
    order = state.order
    for refund in state.refunds.values():
        day, reason = refund.proposed_at.date(), refund.request.reason
        for charge in refund.category_charges:
            yield refund.refund_id, charge.product, order.order_id, day, order.currency, reason, charge.amount


def _evidence(state: OrderState) -> list[Row]:
    """A quote's evidence is used only once the quote is confirmed."""
    requests = {quote_id: (quote.request, False) for quote_id, quote in state.quotes.items()}
    requests |= {refund.request.request_id: (refund.request, True) for refund in state.refunds.values()}
    return [
        (state.order.order_id, request_id, request.details, is_used)
        for request_id, (request, is_used) in requests.items()
        if request.evidence and request.details
    ]


def _receipts(state: OrderState) -> Iterator[ReceiptRow]:
    for refund in state.refunds.values():
        for leg in refund.legs:
            # A person who recorded a payout on the wrong order takes it back, and that frees its reference.
            if leg.receipt and not (leg.receipt.by_hand and leg.receipt.failed):
                method = state.method_of(leg.plan)
                yield ReceiptRow(leg.plan.leg_id, state.order.order_id, method, leg.receipt.reference)


def _transfers(state: OrderState) -> Iterator[Transfer]:
    for key, seen in state.external_refunds.items():
        changed_at = state.external.failed_at.get(key) or seen.receipt.created_at or state.order.placed_at
        yield from _transfer(state, seen.payment, seen.method, seen.receipt, None, changed_at)
    for refund in state.refunds.values():
        for leg in refund.legs:
            if leg.receipt and leg.changed_at and not (leg.is_manual and leg.receipt.by_hand):
                # The books have the leg's amount, whatever its receipt says.
                booked = leg.receipt.model_copy(update={"amount": leg.plan.amount})
                yield from _transfer(
                    state, leg.plan.payment, leg.plan.to, booked, leg.plan.leg_id, leg.changed_at
                )


def _transfer(
    state: OrderState,
    reference: str | None,
    via: str | None,
    receipt: ProviderRefund,
    leg_id: str | None,
    changed_at: datetime,
) -> Iterator[Transfer]:
    for payment in state.order.payments:
        if payment.reference == reference and via != REPLACEMENT:
            yield Transfer(
                order_id=state.order.order_id,
                reference=receipt.reference,
                provider=via or payment.provider,
                account=payment.account or "",
                leg_id=leg_id or receipt.leg_id,
                is_ours=leg_id is not None,
                amount=receipt.amount,
                currency=state.order.currency,
                status=receipt.status,
                created_at=receipt.created_at or changed_at,
                changed_at=changed_at,
                transaction=receipt.balance_transaction,
                failure_transaction=receipt.failure_balance_transaction,
            )


def refund_row(state: OrderState, refund: Refund) -> RefundRow:
    return RefundRow(
        refund_id=refund.refund_id,
        order_id=state.order.order_id,
        customer_id=state.order.customer_id,
        conversation_id=refund.request.conversation_id,
        workflow_id=refund.workflow_id,
        reason=refund.request.reason,
        tier=refund.tier,
        checks=" ".join(finding.code for finding in reasons(refund.findings)),
        status=refund.status,
        is_open=refund.is_open,
        queue=refund.queue,
        amount=refund.amount,
        auto_amount=refund.auto_amount,
        currency=state.order.currency,
        proposed_at=refund.proposed_at,
        fees=refund.fees,
        refund_to=refund.request.refund_to,
        pay_by=refund.terms.pay_by if refund.terms else None,
        is_due_soon=refund.is_due_soon,
    )


def customer_rows(customer_id: str, state: Customer) -> Rows:
    return {
        STRIKES: [(customer_id, position, strike.at) for position, strike in enumerate(state.strikes)],
        FLAGS: [(customer_id, True)] if state.flagged else [],
        CASES: [
            CaseRow(
                case.case_id,
                customer_id,
                case.order_id,
                case.why,
                case.case_id not in state.closed_cases,
                case.at,
                any(why in URGENT for why in state.reasons_for(case.case_id)),
            )
            for case in state.cases.values()
        ],
    }


def changes(before: Rows, after: Rows) -> list[Write]:
    return [
        write
        for table, rows in after.items()
        if rows != (old := before.get(table, []))
        for write in table.changes(old, rows)
    ]


def project(connection: Connection, before: Rows, after: Rows) -> None:
    for write in changes(before, after):
        write.run(connection)
