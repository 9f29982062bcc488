"""Complaints and chargebacks that the shop reports."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_ids import order_meant
from ledger.domain.past.outcomes import decision_before, follow
from ledger.domain.review.audits import OutcomeReport, record_outcome
from ledger.services.reports import Reports
from ledger.store import personal
from ledger.store.store import Store
from ledger.store.transaction import Transaction


class Attached(NamedTuple):
    refund_id: str
    is_new: bool


class Outcomes:
    def __init__(self, store: Store) -> None:
        self._reports = Reports(store, _order_of, _record)

    def record(self, report: OutcomeReport, by: str | None = None) -> Attached:
        return self._reports.one(report, by)

    def record_all(self, reports: Sequence[tuple[str, OutcomeReport]]) -> list[Attached]:
        return self._reports.all_or_none(reports, None)


def _order_of(transaction: Transaction, report: OutcomeReport) -> str:
    if report.refund_id:
        return transaction.order_of(report.refund_id)
    if report.order_id is None:
        raise BadInput("refund_id: name a refund or an order")
    return order_meant(report.order_id, lambda order_id: transaction.find_order(order_id) is not None)


def _record(transaction: Transaction, order_id: str, report: OutcomeReport, by: str | None) -> Attached:
    if attached := _to_a_persons_decision(transaction, order_id, report):
        return attached
    state, note = transaction.order(order_id), personal.seal({"note": report.note} if report.note else {})
    refund_id, events = record_outcome(state, report, note.digest if note else None, by, transaction.context)
    if events:
        transaction.save_order(state, events, note)
    return Attached(refund_id, bool(events))


def _to_a_persons_decision(transaction: Transaction, order_id: str, report: OutcomeReport) -> Attached | None:
    """News that follows no refund of the ledger's may follow an imported decision, or one in shadow mode."""
    if report.refund_id:
        return None
    now, past = transaction.context.now, transaction.past(order_id)
    happened_at = report.at or now
    decision_id = decision_before(past, happened_at)
    if decision_id is None or (
        (state := transaction.find_order(order_id)) and state.refund_before(happened_at)
    ):
        return None
    events = follow(past, decision_id, report.kind, happened_at, now)
    transaction.save_past(order_id, past, events)
    return Attached(decision_id, bool(events))
