"""The real rules with no database, for trying a policy out. Nothing is stored and nothing is paid."""

from bisect import bisect_right, insort
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from functools import reduce

from ledger.domain.decisions import proposals, returns
from ledger.domain.decisions.check_input import History
from ledger.domain.decisions.proposals import Decision
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.customer_messages import verdict_of
from ledger.domain.order_stream.invariants import evolve_checked
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order import Order
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.orders.order_ids import order_meant
from ledger.domain.orders.provider import ProviderRefund
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import Proposal
from ledger.domain.requests.request import Request
from ledger.domain.requests.segments import Segment
from ledger.domain.shop_updates.order_versions import record_order
from ledger.domain.streams import customer
from ledger.domain.streams.administration import Administration, Context, PolicyPublished


class InMemoryLedger:
    """Decides requests, and remembers what reaches across orders: strikes, auto refunds and the budget."""

    def __init__(self) -> None:
        self.customers: defaultdict[str, customer.Customer] = defaultdict(customer.Customer)
        self._auto_refunds: defaultdict[str, list[datetime]] = defaultdict(list)
        self._spent: Counter[tuple[str, date]] = Counter()
        self._categories: defaultdict[date, Counter[Segment]] = defaultdict(Counter)

    def decide(
        self, state: OrderState | None, order_id: str, customer_id: str, request: Request, context: Context
    ) -> tuple[Decision, OrderState | None]:
        """Also returns the order as the decision leaves it."""
        history = self._history(state.order, context) if state else History()
        requester = proposals.Requester(customer_id, order_id, self.customers[customer_id], history)
        decision = proposals.propose(state, requester, request, "rehearsal", context)
        self.customers[customer_id] = reduce(customer.evolve, decision.customer_events, requester.customer)
        if state is None:
            return decision, None
        after = reduce(evolve_checked, decision.order_events, state)
        is_new = isinstance(decision.answer, str) and decision.answer not in state.refunds
        if is_new and (refund := after.refunds[str(decision.answer)]).auto_amount:
            currency, today = state.order.currency, context.now.date()
            insort(self._auto_refunds[customer_id], context.now)
            self._spent[currency, today] += refund.auto_amount
            for charge in refund.category_charges:
                self._categories[today][Segment(request.reason, charge.product, currency)] += charge.amount
        return decision, after

    def _history(self, order: Order, context: Context) -> History:
        since = context.now - timedelta(days=context.policy.customers.window_days)
        times, today = self._auto_refunds[order.customer_id], context.now.date()
        return History(
            len(times) - bisect_right(times, since),
            self._spent[order.currency, today],
            self._categories[today],
        )


class DryRun:
    def __init__(self, policy: Policy, now: datetime) -> None:
        published = PolicyPublished(at=now, policy_version=0, policy=policy, source="")
        self._admin = Administration("rehearsal", (published,))
        self._orders: dict[str, OrderState] = {}
        self._ledger = InMemoryLedger()

    def record(self, record: OrderRecord, now: datetime) -> None:
        state = self._orders.get(record.order_id)
        total = record.refunded_total
        for event in record_order(state, record.order, record.refunds, None, now, refunded_total=total):
            state = self._orders[record.order_id] = evolve_checked(state, event)

    def propose(self, proposal: Proposal, now: datetime) -> Verdict:
        answer = self.decide(proposal, now).answer
        if isinstance(answer, Verdict):
            return answer
        return verdict_of(self._orders[self._order_id(proposal)], answer, self._admin.policy)

    def refund(self, verdict: Verdict) -> Refund | None:
        return self._orders[str(verdict.order_id)].refunds[verdict.refund_id] if verdict.refund_id else None

    def pay(self, order_id: str, refund_id: str, now: datetime) -> None:
        """As if a person approved it where one must, all of its goods came back, and it was paid."""
        state, context = self._orders[order_id], Context(self._admin, now)
        refund = state.refunds[refund_id]
        events: list[e.Event] = []
        if refund.stage == "awaiting_review":
            events.append(e.RefundApproved(at=now, refund_id=refund_id, by="rehearsal"))
        elif refund.stage == "awaiting_return":
            events += returns.receive(state, refund, (), "rehearsal", context)
        for plan in (leg.plan for leg in refund.legs if leg.is_open):
            receipt = ProviderRefund(reference=plan.leg_id, amount=plan.amount, status="succeeded")
            events.append(e.RefundExecuted(at=now, refund_id=refund_id, leg_id=plan.leg_id, receipt=receipt))
        self._orders[order_id] = reduce(evolve_checked, events, state)

    def decide(self, proposal: Proposal, now: datetime) -> Decision:
        context, order_id = Context(self._admin, now), self._order_id(proposal)
        request = proposal.as_request(proposal.request_id, context.policy, None)
        decision, state = self._ledger.decide(
            self._orders.get(order_id), order_id, proposal.customer_id, request, context
        )
        if state:
            self._orders[order_id] = state
        return decision

    def _order_id(self, proposal: Proposal) -> str:
        return order_meant(proposal.order_id, self._orders.__contains__)
