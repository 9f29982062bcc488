"""The real rules with no database, for trying a policy out. Nothing is stored and nothing is paid."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import reduce

from ledger.domain import customer, proposing
from ledger.domain.administration import Administration, Context, PolicyPublished
from ledger.domain.answers import verdict_of
from ledger.domain.case import History
from ledger.domain.invariants import evolve_checked
from ledger.domain.order import OrderRecord
from ledger.domain.policy import Policy
from ledger.domain.proposal import Proposal
from ledger.domain.recording import record_order
from ledger.domain.state import OrderState
from ledger.domain.verdict import Verdict


class Rehearsal:
    def __init__(self, policy: Policy, now: datetime) -> None:
        published = PolicyPublished(at=now, policy_version=0, policy=policy, source="")
        self._admin = Administration("rehearsal", (published,))
        self._orders: dict[str, OrderState] = {}
        self._customers: defaultdict[str, customer.Customer] = defaultdict(customer.Customer)

    def record(self, record: OrderRecord, now: datetime) -> None:
        state = self._orders.get(record.order_id)
        for event in record_order(state, record.order, record.refunds, None, now):
            state = self._orders[record.order_id] = evolve_checked(state, event)

    def propose(self, proposal: Proposal, now: datetime) -> Verdict:
        context, order_id, customer_id = Context(self._admin, now), proposal.order_id, proposal.customer_id
        state = self._orders.get(order_id)
        asker = proposing.Asker(
            customer_id, order_id, self._customers[customer_id], self._history(state, context)
        )
        request = proposal.as_request(proposal.request_id, context.policy, None)
        decision = proposing.propose(state, asker, request, "rehearsal", context)
        self._customers[customer_id] = reduce(customer.evolve, decision.customer_events, asker.customer)
        for event in decision.order_events:
            state = self._orders[order_id] = evolve_checked(state, event)
        if isinstance(decision.answer, Verdict):
            return decision.answer
        return verdict_of(self._orders[order_id], decision.answer)

    def _history(self, state: OrderState | None, context: Context) -> History:
        since = context.now - timedelta(days=context.policy.customers.window_days)
        recent = today = 0
        for other in self._orders.values():
            for refund in other.refunds.values():
                if state and refund.auto_amount:
                    recent += (
                        other.order.customer_id == state.order.customer_id and refund.proposed_at > since
                    )
                    if (other.order.currency, refund.proposed_at.date()) == (
                        state.order.currency,
                        context.now.date(),
                    ):
                        today += refund.auto_amount
        return History(recent, today)
