"""What each tool does."""

import uuid
from collections import deque
from typing import Any, TypeVar

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.common.values import parse
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Quote, Verdict
from ledger.domain.policy.messages import Wording
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import Confirmation, Proposal, parse_inquiry, parse_proposal
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from ledger.tokens import Session
from refund_ledger.tools import arguments
from refund_ledger.tools.catalogue import TOOLS
from refund_ledger.tools.order_list import ORDERS_PER_PAGE, ListedOrder, OrderList
from refund_ledger.tools.results import (
    MAX_REFUNDS_LISTED,
    Failure,
    OrderResult,
    QuoteResult,
    RefundList,
    RefundResult,
    Result,
)

Answered = TypeVar("Answered", Verdict, Quote)
# These blocks say that the call was wrong, not that the customer is ineligible.
_FAILED_CALLS = {
    "invalid_proposal",
    "unknown_reason",
    "order_not_found",
    "order_unavailable",
    "quote_invalid",
    "refund_to_not_allowed",
    "request_conflict",
}


class Call:
    """One call of one tool. Each tool is the method of its name."""

    def __init__(self, ledger: Ledger, session: Session) -> None:
        self.session = session
        self.order_id: str | None = None
        self.case_id: str | None = None
        self.opened: RefundView | None = None
        self._ledger = ledger
        self._policy = Policy()
        self._locale: str | None = None  # Only that of an order which this customer may see.

    @property
    def wording(self) -> Wording:
        return Wording(self._policy, self._locale)

    def read_policy(self) -> None:
        """Until this has worked, as in an outage, the messages are the built-in ones."""
        self._policy = self._ledger.admin.state().policy

    def run(self, name: str, given: object) -> Result:
        if name not in TOOLS:
            return Failure.of("unknown_tool", self.wording.say("unknown_tool"))
        try:
            parsed = parse(TOOLS[name].arguments, _without_nulls(given))
            if typed := getattr(parsed, "order_id", None):
                self.order_id = self._ledger.orders.identify(typed)
            result: Result = getattr(self, name)(parsed)
        except BadInput as error:
            return Failure.of_arguments(str(error), self.wording)
        except Refused as refused:
            return Failure.of(refused.code, refused.message)
        return result

    def get_order_status(self, query: arguments.OrderQuery) -> Result:
        self.order_id, freshness = self._ledger.orders.look_up(query.order_id)
        state = self._own_order(self.order_id)
        if state is None and query.email and query.postal_code:
            state = self._ledger.guardrails.find_as_guest(
                self.session, self.order_id, query.email, query.postal_code
            )
        if state is None and freshness == "unreachable":
            raise Refused("order_unavailable", self.wording.say("order_unavailable"))
        if state is None:
            raise Refused("order_not_found", self.wording.say("no_such_order"))
        self._locale = state.order.locale
        tracking = self._ledger.orders.contact(state).get("tracking", ())
        return OrderResult.of(state, self._policy, self.session.refund_to, tracking)

    def list_orders(self, query: arguments.OrderListQuery) -> Result:
        customer_id = self._customer_id(otherwise="sign_in_to_list_orders")
        rows = self._ledger.customers.latest_orders(customer_id, ORDERS_PER_PAGE + 1, query.after)
        page = [row.order_id for row in rows[:ORDERS_PER_PAGE]]
        orders = [state.order for state in map(self._own_order, page) if state]
        self._locale = orders[0].locale if orders else None
        return OrderList(
            orders=[ListedOrder.of(order) for order in orders],
            next=page[-1] if len(rows) > len(page) else None,
            message=self.wording.say("orders_listed" if orders else "no_orders"),
        )

    def check_return_eligibility(self, query: arguments.ReturnQuery) -> Result:
        inquiry = parse_inquiry(self._as_proposal(query))
        quote = self._ledger.intake.quote_for(inquiry, self.session)
        self._note_order(inquiry.order_id)
        return QuoteResult.of(_unless_failed(quote))

    def create_return(self, choice: arguments.QuoteChoice) -> Result:
        return self._decide(Confirmation(quote_id=choice.quote_id, customer_id=self._customer_id()))

    def propose_refund(self, proposal: arguments.RefundProposal) -> Result:
        request_id = proposal.request_id or f"tool-{uuid.uuid4()}"
        return self._decide(parse_proposal(self._as_proposal(proposal) | {"request_id": request_id}))

    def get_refund_status(self, query: arguments.RefundQuery) -> Result:
        rows = self._ledger.refunds.find(
            customer_id=self._customer_id(), refund_id=query.refund_id, order_id=self.order_id
        )
        self._note_order(query.order_id)
        latest = deque(
            (row for row in rows if query.refund_id or row.status != "blocked"), MAX_REFUNDS_LISTED
        )
        if query.refund_id and not latest:
            raise Refused("refund_not_found", self.wording.say("refund_not_found"))
        refunds = [
            RefundResult.of(self._ledger.refunds.get(row.refund_id).verdict) for row in reversed(latest)
        ]
        return RefundList(
            refunds=refunds,
            message=refunds[0].message if refunds else self.wording.say("no_refunds"),
        )

    def escalate(self, handoff: arguments.Handoff, why: str = "agent_asked") -> Result:
        self._note_order(handoff.order_id)
        words = handoff.model_dump(exclude={"order_id"})
        case_id = self._ledger.guardrails.hand_off(self.session, why, self.order_id, **words)
        return Result(message=self.wording.say("handed_off"), case_id=case_id)

    def escalate_past_a_cap(self, given: object, cap: str) -> Result:
        """It keeps the agent's words if they can be read, and reaches a person even if not."""
        try:
            handoff = parse(arguments.Handoff, _without_nulls(given))
        except BadInput:
            handoff = arguments.Handoff(intent="")
        return self.escalate(handoff, cap)

    def _customer_id(self, otherwise: str = "sign_in_required") -> str:
        if self.session.customer_id is None:
            raise Refused("sign_in_required", self.wording.say(otherwise))
        return self.session.customer_id

    def _note_order(self, typed: str | None) -> None:
        """Call it after the ledger has acted, since the order source may only then have given the order."""
        if typed is not None:
            self.order_id = self._ledger.orders.identify(typed)
            with self._ledger.store.skipping():  # A customer can still reach a person about it.
                if self._policy.messages and (state := self._own_order(self.order_id)):
                    self._locale = state.order.locale

    def _own_order(self, order_id: str) -> OrderState | None:
        try:
            state = self._ledger.orders.get(order_id)
        except NotFound:
            return None
        return state if state.order.customer_id == self.session.customer_id else None

    def _as_proposal(self, query: arguments.ReturnQuery) -> dict[str, Any]:
        customer_id, words = self._customer_id(), query.customer_message or ""
        confidence = query.assessment.confidence if query.assessment else None
        self.case_id = self._ledger.guardrails.screen(self.session, words, confidence, quoted=True).case_id
        return query.model_dump(exclude_none=True) | {"customer_id": customer_id}

    def _decide(self, message: Proposal | Confirmation) -> Result:
        answer = self._ledger.intake.propose_for(message, f"refund-{uuid.uuid4()}", self.session)
        if isinstance(answer, Verdict):
            self._note_order(answer.order_id)
            _unless_failed(answer)
            raise Refused("shadow_mode" if answer.shadow else "needs_person", answer.message)
        if answer.refund.is_open:
            self.opened = answer
        self.order_id, self._locale = answer.state.order.order_id, answer.state.order.locale
        return RefundResult.of(_unless_failed(answer.verdict))


def _without_nulls(given: object) -> object:
    """Models write null for what they mean to leave out."""
    if not isinstance(given, dict):
        return given
    return {field: value for field, value in given.items() if value is not None}


def _unless_failed(answer: Answered) -> Answered:
    if answer.tier == "block" and answer.reasons[0] in _FAILED_CALLS:
        raise Refused(answer.reasons[0], answer.message)
    return answer
