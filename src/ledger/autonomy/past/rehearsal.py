"""Past requests decided in time order. What each leaves on its order is what the person did about it."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from ledger.domain.common.errors import BadInput
from ledger.domain.external_refunds.records import ListedRefund
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.evolve import evolve, evolve_all
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order import Order
from ledger.domain.orders.order_format import ReportedRefund
from ledger.domain.past.restating import policy_alone
from ledger.domain.past.stream import PersonsAnswer, RulesAnswer
from ledger.domain.requests.request import Request
from ledger.domain.shop_updates.order_versions import record_order
from ledger.domain.streams.administration import Administration, Context
from ledger.dry_run import InMemoryLedger, as_if_paid


class Asked(NamedTuple):
    """`listed` and `listed_total` are the refunds that the shop says the order had by then."""

    at: datetime
    order: Order
    listed: tuple[ListedRefund, ...]
    listed_total: int | None
    request: Request
    person: PersonsAnswer


class Rehearsal:
    def __init__(self, admin: Administration) -> None:
        self._admin = policy_alone(admin, admin.policy)
        self._ledger = InMemoryLedger()
        self._orders: dict[str, OrderState] = {}
        self._facts: dict[str, e.Facts] = {}
        self._paid_otherwise: defaultdict[str, list[ReportedRefund]] = defaultdict(list)

    def decide(self, asked: Asked) -> tuple[RulesAnswer, e.Facts]:
        order, context = asked.order, Context(self._admin, asked.at)
        decision, state = self._ledger.decide(
            self._as_it_stood(asked), order.order_id, order.customer_id, asked.request, context
        )
        if isinstance(decision.answer, Verdict) or state is None:
            raise BadInput("order: an earlier line gives it another customer, or it has too many requests")
        refund_id = decision.answer
        validated = next((x for x in decision.order_events if isinstance(x, e.RefundValidated)), None)
        if validated is None:
            self._orders[order.order_id] = state
            return RulesAnswer(amount=0, blocks=("already_requested",)), self._facts[refund_id]
        for finding in validated.failed:
            if finding.code == "invalid_proposal":
                raise BadInput(f"proposal: {finding.detail}")
        answer, self._facts[refund_id] = RulesAnswer.of(validated.amount, validated.failed), validated.facts
        self._orders[order.order_id] = self._as_the_person_left_it(state, refund_id, asked, answer, context)
        return answer, validated.facts

    def _as_it_stood(self, asked: Asked) -> OrderState:
        order_id = asked.order.order_id
        state = self._orders.get(order_id)
        listed = [ReportedRefund(**each.model_dump(exclude={"listed_at"})) for each in asked.listed]
        # Where the shop's own list already has such a refund, it is that one.
        unmatched = [each.amount for each in listed]
        for refund in self._paid_otherwise[order_id]:
            if refund.amount in unmatched:
                unmatched.remove(refund.amount)
            else:
                listed.append(refund)
        events = record_order(
            state,
            asked.order,
            listed or None,
            None,
            asked.at,
            refunded_total=asked.listed_total,
            keep_terms=True,
        )
        return evolve_all(state, events) if state else evolve_all(evolve(None, events[0]), events[1:])

    def _as_the_person_left_it(
        self, state: OrderState, refund_id: str, asked: Asked, answer: RulesAnswer, context: Context
    ) -> OrderState:
        person, request = asked.person, asked.request
        paid = 0 if person.choice == "rejected" else answer.amount if person.paid is None else person.paid
        if paid == answer.amount and not answer.blocks and person.choice == "approved":
            return as_if_paid(state, refund_id, context)
        if paid:
            made = ReportedRefund(reference=refund_id, amount=paid, items=request.items, at=asked.at)
            self._paid_otherwise[asked.order.order_id].append(made)
        if answer.blocks:
            return state
        ended = e.RefundCancelled if person.would_pay(answer.amount) else e.RefundRejected
        return evolve(state, ended(at=asked.at, refund_id=refund_id, by="rehearsal"))
