"""Weeks of made-up trade, run through the real ledger on a clock that skips ahead. Nothing is paid."""

import random
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from ledger.autonomy import audits
from ledger.domain.common.values import parse
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.requests.commands import Command
from ledger.domain.requests.proposal import Proposal
from ledger.domain.requests.segments import Segment
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from ledger.store.queries.queues import Filter
from ledger.store.store import Store
from ledger.tokens import SigningKey
from refund_ledger.sandbox.sample import sample_order

KETTLES = Segment("damaged", "kitchen", "USD")
REFUNDS_A_WEEK = 5


class SampleHistory:
    def __init__(self, database_url: str, reviewer: SigningKey) -> None:
        self._skipped = timedelta(0)
        self._reviewer = reviewer
        self._numbers = count(5001)
        self._prices = random.Random(0)
        self.ledger = Ledger(Store(database_url, clock=lambda: datetime.now(UTC) + self._skipped))

    def good_week(self) -> None:
        """Small refunds are auto, larger ones are reviewed, and people agree with every one."""
        for _ in range(REFUNDS_A_WEEK):
            self.ask(self._prices.randint(1500, 5000))
            self.ask(self._prices.randint(5100, 10000))
        for waiting in self.ledger.queues.refunds("review", Filter()):
            self._sign(waiting.refund_id, action="approve")
        self.skip(days=7)
        audits.draw(self.ledger)
        for case in audits.waiting(self.ledger.store, limit=None):
            self._sign(case.refund_id, action="audit", agrees=True)

    def skip(self, days: int) -> None:
        self._skipped += timedelta(days=days)

    def ask(self, price: int) -> Verdict:
        """A new customer asks about a damaged kettle."""
        order_id = str(next(self._numbers))
        lines, days_ago = [("kettle", 1, price, 0)], 3 - self._skipped.days
        order = sample_order(
            order_id, f"c{order_id}", days_ago, lines, provider="gift_card", category=KETTLES.product
        )
        self.ledger.orders.record(order)
        proposal = {
            "request_id": "kettle",
            "order_id": order_id,
            "customer_id": order.customer_id,
            "reason": KETTLES.reason,
            "items": [{"line_id": "kettle", "quantity": 1}],
            "evidence": [{"kind": "photo", "ref": f"https://example.com/kettle-{order_id}.jpg"}],
        }
        answer = self.ledger.intake.propose_for(parse(Proposal, proposal), f"sample-{order_id}", None)
        return answer.verdict if isinstance(answer, RefundView) else answer

    def _sign(self, refund_id: str, **fields: Any) -> None:
        command = Command(
            refund_id=refund_id, amount=self.ledger.refunds.get(refund_id).refund.amount, **fields
        )
        self.ledger.refunds.present(
            refund_id, self._reviewer.sign(command, self._skipped + timedelta(hours=1))
        )
