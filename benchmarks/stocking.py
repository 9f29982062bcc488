"""Fills a ledger quickly, by copying two streams that the real rules wrote under new ids and hashes."""

import json

from ledger.domain.common import ids
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.provider import ProviderRefund
from ledger.domain.payments import sending
from ledger.finance.derived import derive
from ledger.finance.replay import replay
from ledger.store import projections
from ledger.store.queries import integrity
from ledger.store.recorder import chain_hash
from tests.support import documents

WAITING_ONE_IN = 20


class Stocker:
    """Each order has one refund and a customer of its own. One refund in twenty awaits review."""

    def __init__(self, ledger):
        self._ledger, self.refunds = ledger, 0
        self._paid, self._waiting = self._model("PAID", "a"), self._model("WAITING", "b")

    def grow_to(self, refunds):
        for start in range(self.refunds, refunds, 10_000):
            self._copy(range(start, min(start + 10_000, refunds)))
        self.refunds = refunds
        with self._ledger.store.connection() as connection:
            integrity.recount_auto_budget(connection)
            connection.execute("VACUUM ANALYZE")

    def _model(self, name, line):
        store = self._ledger.store
        self._ledger.orders.record(parse_order(documents.order(name, f"customer-{name}")))
        proposal = documents.proposal(line, order_id=name, customer_id=f"customer-{name}")
        refund = self._ledger.intake.propose(json.dumps(proposal), f"workflow-{name}").refund
        if refund.tier == "auto":
            leg = (refund.refund_id, refund.legs[0].plan.leg_id)
            receipt = ProviderRefund(
                reference=f"re_{name}", amount=refund.amount, status="succeeded", created_at=store.clock()
            )
            store.change(name, lambda state, context: sending.claim(state, *leg, context))
            store.change(name, lambda state, context: sending.record_answer(state, *leg, receipt, context))
        entries = replay(store, f"order:{name}")
        return name, refund.refund_id, entries, derive(entries).rows

    def _copy(self, numbers):
        tables = {"events": []} | {table.name: [] for table in projections.TABLES}
        for number in numbers:
            name, refund_id, entries, rows = self._paid if number % WAITING_ONE_IN else self._waiting
            order_id, head = f"{number:08}", ""
            swaps = (name, order_id, refund_id, ids.derive("rf", order_id))
            for entry in entries:
                event = _renamed(entry[:4], *swaps)
                head = chain_hash(head, *event)
                tables["events"].append((*event, head))
            tables["heads"].append((f"order:{order_id}", len(entries), head))
            for table, model_rows in rows.items():
                if table is not projections.HEADS:
                    tables[table.name] += [_renamed(row, *swaps) for row in model_rows]
        columns = {table.name: f"({', '.join(table.columns)})" for table in projections.TABLES}
        with self._ledger.store.connection() as connection:
            for name, rows in tables.items():
                with connection.cursor().copy(
                    f"COPY ledger.{name} {columns.get(name, '')} FROM STDIN"
                ) as copy:
                    for row in rows:
                        copy.write_row(row)


def _renamed(row, name, order_id, refund_id, new_refund_id):
    return [
        cell.replace(name, order_id).replace(refund_id, new_refund_id) if isinstance(cell, str) else cell
        for cell in row
    ]
