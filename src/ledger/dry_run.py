"""The real rules with no database, for trying a policy out. Nothing is stored and nothing is paid."""

from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import reduce
from heapq import nsmallest
from typing import NamedTuple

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
from ledger.domain.requests.marks import MAX_LINKED_CUSTOMERS, MAX_MARKS_OF_A_CUSTOMER, marks_of
from ledger.domain.requests.proposal import Proposal
from ledger.domain.requests.request import Request
from ledger.domain.requests.segments import Segment
from ledger.domain.shop_updates.order_versions import is_older, record_order
from ledger.domain.streams import customer
from ledger.domain.streams.administration import Administration, Context, PolicyPublished


class Shared(NamedTuple):
    """The linked customers, and the other orders that had the request's evidence."""

    customers: Sequence[str] = ()
    evidence_used_on: tuple[str, ...] = ()


NOTHING_SHARED = Shared()


class InMemoryLedger:
    """Decides requests, and remembers what reaches across orders: strikes, auto refunds and the budget."""

    def __init__(self) -> None:
        self.customers: defaultdict[str, customer.Customer] = defaultdict(customer.Customer)
        self._auto_refunds: defaultdict[str, list[datetime]] = defaultdict(list)
        self._spent: Counter[tuple[str, date]] = Counter()
        self._categories: defaultdict[date, Counter[Segment]] = defaultdict(Counter)

    def decide(
        self,
        state: OrderState | None,
        order_id: str,
        customer_id: str,
        request: Request,
        context: Context,
        shared: Shared = NOTHING_SHARED,
    ) -> tuple[Decision, OrderState | None]:
        """Also returns the order as the decision leaves it."""
        history = self._history(state.order, shared, context) if state else History()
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

    def _history(self, order: Order, shared: Shared, context: Context) -> History:
        rules, today, others = context.policy.customers, context.now.date(), shared.customers
        since = context.now - timedelta(days=rules.window_days)
        everyone = (self._auto_refunds[each] for each in (order.customer_id, *others))
        own, *theirs = (len(times) - bisect_right(times, since) for times in everyone)
        linked = e.Linked(
            customers=len(others),
            auto_refunds=sum(theirs),
            strikes=sum(self.customers[each].recent_strikes(rules, context.now) for each in others),
            flagged=sum(self.customers[each].flagged for each in others),
        )
        return History(
            own + linked.auto_refunds,
            self._spent[order.currency, today],
            self._categories[today],
            linked if others else None,
            shared.evidence_used_on,
        )


class _Marks:
    """What `ledger.marks` and its SQL functions do, in memory."""

    def __init__(self) -> None:
        self._orders: dict[str, tuple[str, set[str]]] = {}
        # Each counts orders, because a new version of an order takes its old marks away.
        self._customers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._marks: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._used_on: defaultdict[str, list[str]] = defaultdict(list)

    def record(self, order: Order, marks: set[str]) -> None:
        before, old = self._orders.get(order.order_id, (order.customer_id, set()))
        for mark in old:
            self._customers[mark] -= Counter([before])
        self._marks[before] -= Counter(old)
        self._orders[order.order_id] = order.customer_id, marks
        for mark in marks:
            self._customers[mark][order.customer_id] += 1
        self._marks[order.customer_id].update(marks)

    def use(self, order_id: str, evidence: set[str]) -> None:
        for mark in evidence:
            self._used_on[mark].append(order_id)

    def shared(self, order_id: str, evidence: set[str], most_per_mark: int) -> Shared:
        customer_id, marks = self._orders[order_id]
        marks = marks.union(nsmallest(MAX_MARKS_OF_A_CUSTOMER, self._marks[customer_id]))
        groups = (self._customers[mark] for mark in marks)
        others = {each for group in groups if len(group) <= most_per_mark for each in group} - {customer_id}
        used_on = (next((x for x in self._used_on[mark] if x != order_id), None) for mark in evidence)
        return Shared(nsmallest(MAX_LINKED_CUSTOMERS, others), tuple(sorted(set(filter(None, used_on)))))


def as_if_paid(state: OrderState, refund_id: str, context: Context) -> OrderState:
    """As if a person approved it where one must, all of its goods came back, and it was paid."""
    refund, now = state.refunds[refund_id], context.now
    events: list[e.Event] = []
    if refund.stage == "awaiting_review":
        events.append(e.RefundApproved(at=now, refund_id=refund_id, by="rehearsal"))
    elif refund.stage == "awaiting_return":
        events += returns.receive(state, refund, (), "rehearsal", context)
    for plan in (leg.plan for leg in refund.legs if leg.is_open):
        receipt = ProviderRefund(reference=plan.leg_id, amount=plan.amount, status="succeeded")
        events.append(e.RefundExecuted(at=now, refund_id=refund_id, leg_id=plan.leg_id, receipt=receipt))
    return reduce(evolve_checked, events, state)


class DryRun:
    def __init__(self, policy: Policy, now: datetime) -> None:
        published = PolicyPublished(at=now, policy_version=0, policy=policy, source="")
        self._admin = Administration("rehearsal", (published,))
        self._orders: dict[str, OrderState] = {}
        self._ledger = InMemoryLedger()
        self._marks = _Marks()

    def record(self, record: OrderRecord, now: datetime) -> None:
        state = self._orders.get(record.order_id)
        total = record.refunded_total
        for event in record_order(state, record.order, record.refunds, None, now, refunded_total=total):
            state = self._orders[record.order_id] = evolve_checked(state, event)
        # The ledger ignores the details of an older version, and of another customer on a frozen order.
        if state and state.order.customer_id == record.customer_id and not is_older(state, record.updated_at):
            self._marks.record(state.order, marks_of(record.contact))

    def propose(self, proposal: Proposal, now: datetime) -> Verdict:
        answer = self.decide(proposal, now).answer
        if isinstance(answer, Verdict):
            return answer
        return verdict_of(self._orders[self._order_id(proposal)], answer, self._admin.policy)

    def refund(self, verdict: Verdict) -> Refund | None:
        return self._orders[str(verdict.order_id)].refunds[verdict.refund_id] if verdict.refund_id else None

    def pay(self, order_id: str, refund_id: str, now: datetime) -> None:
        self._orders[order_id] = as_if_paid(self._orders[order_id], refund_id, Context(self._admin, now))

    def decide(self, proposal: Proposal, now: datetime) -> Decision:
        context, order_id = Context(self._admin, now), self._order_id(proposal)
        request = proposal.as_request(proposal.request_id, context.policy, None)
        before, evidence = self._orders.get(order_id), marks_of(proposal.personal)
        most_per_mark = context.policy.customers.max_customers_per_mark
        shared = self._marks.shared(order_id, evidence, most_per_mark) if before else NOTHING_SHARED
        decision, state = self._ledger.decide(
            before, order_id, proposal.customer_id, request, context, shared
        )
        if any(isinstance(event, e.RefundProposed) for event in decision.order_events):
            self._marks.use(order_id, evidence)
        if state:
            self._orders[order_id] = state
        return decision

    def _order_id(self, proposal: Proposal) -> str:
        return order_meant(proposal.order_id, self._orders.__contains__)
