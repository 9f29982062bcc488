"""Tables for look-up. Each row is a pure function of one stream's state, so `verify` can check it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from psycopg import sql

from ledger.domain.answers import reasons
from ledger.domain.customer import Customer
from ledger.domain.refund import Queue, Refund, Status, Tier
from ledger.domain.state import OrderState
from ledger.store.connection import Connection

Row = tuple[object, ...]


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


class DiscrepancyRow(NamedTuple):
    discrepancy_id: str
    order_id: str
    kind: str
    detail: str
    raised_at: datetime


class CaseRow(NamedTuple):
    case_id: str
    customer_id: str
    order_id: str | None
    why: str
    is_open: bool
    opened_at: datetime


@dataclass(frozen=True)
class Table:
    """The first `key_length` columns are the primary key. `owner` names the stream that a row comes from."""

    name: str
    columns: tuple[str, ...]
    owner: str = "order_id"
    key_length: int = 1

    @cached_property
    def select(self) -> sql.Composed:
        return sql.SQL("SELECT {} FROM {}").format(_names(self.columns), self._identifier)

    def update(self, connection: Connection, before: Iterable[Row], after: Sequence[Row]) -> None:
        stale = {row[: self.key_length]: row for row in before}
        for row in after:
            if stale.pop(row[: self.key_length], None) != row:
                connection.execute(self._upsert, row)
        for key in stale:
            connection.execute(self._delete, key)

    @property
    def _identifier(self) -> sql.Identifier:
        return sql.Identifier("ledger", self.name)

    @cached_property
    def _upsert(self) -> bytes:
        key, rest = self.columns[: self.key_length], self.columns[self.key_length :]
        changes = sql.SQL(", ").join(
            sql.SQL("{0} = excluded.{0}").format(sql.Identifier(name)) for name in rest
        )
        statement = sql.SQL("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({}) DO UPDATE SET {}")
        return statement.format(
            self._identifier, _names(self.columns), _slots(self.columns), _names(key), changes
        ).as_bytes()

    @cached_property
    def _delete(self) -> bytes:
        key = self.columns[: self.key_length]
        return (
            sql.SQL("DELETE FROM {} WHERE ({}) = ({})")
            .format(self._identifier, _names(key), _slots(key))
            .as_bytes()
        )


def _names(columns: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, columns))


def _slots(columns: Sequence[str]) -> sql.Composed:
    return sql.SQL(", ").join(sql.Placeholder() * len(columns))


PAYMENTS = Table("payments", PaymentRow._fields, key_length=2)
REFUNDS = Table("refunds", RefundRow._fields)
QUOTES = Table("quotes", ("quote_id", "order_id"))
DISCREPANCIES = Table("discrepancies", DiscrepancyRow._fields)
CASES = Table("cases", CaseRow._fields, owner="customer_id")

TABLES = (PAYMENTS, REFUNDS, QUOTES, DISCREPANCIES, CASES)

Rows = dict[Table, Sequence[Row]]


def order_rows(state: OrderState) -> Rows:
    order_id, balances = state.order.order_id, state.payments
    return {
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
        QUOTES: [(quote_id, order_id) for quote_id in state.quotes],
        DISCREPANCIES: [
            DiscrepancyRow(raised.discrepancy_id, order_id, raised.kind, raised.detail, raised.at)
            for raised in state.discrepancies.values()
        ],
    }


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
    )


def customer_rows(customer_id: str, state: Customer) -> Rows:
    return {
        CASES: [
            CaseRow(
                case.case_id,
                customer_id,
                case.order_id,
                case.why,
                case.case_id not in state.closed_cases,
                case.at,
            )
            for case in state.cases.values()
        ]
    }


def project(connection: Connection, before: Rows, after: Rows) -> None:
    for table, rows in after.items():
        table.update(connection, before.get(table, ()), rows)
