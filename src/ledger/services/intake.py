"""Proposals and quotes, from the text that an agent sent to one saved decision."""

import secrets
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TypeVar

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.common.values import Id, Value, parse
from ledger.domain.decisions import proposals, quotes, staff_refunds
from ledger.domain.decisions.proposals import Decision, Requester
from ledger.domain.order_stream.customer_messages import refusal
from ledger.domain.order_stream.events import Event, QuoteIssued, RefundProposed
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Quote, Verdict
from ledger.domain.policy.messages import Wording
from ledger.domain.requests.proposal import (
    Confirmation,
    Inquiry,
    Proposal,
    decode,
    parse_inquiry,
    parse_proposal,
)
from ledger.domain.streams import customer as customers
from ledger.domain.streams.administration import Context
from ledger.services.orders import Freshness, Orders
from ledger.services.refund_view import RefundView
from ledger.store import personal, transcripts
from ledger.store.conversations import Key
from ledger.store.projections import CaseRow
from ledger.store.queries import refunds
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER
from ledger.store.transaction import Transaction
from ledger.tokens import Session, read_session

Message = TypeVar("Message", Proposal, Inquiry, Confirmation)


class _Sender(Value):
    customer_id: Id


class _Asking(NamedTuple):
    """What is settled before the transaction. `methods` are those that the session vouches for."""

    order_id: str
    freshness: Freshness
    methods: tuple[str, ...] | None
    lacks_a_session: bool


class CaseRefund(NamedTuple):
    """What a reviewer asks for a case. The caller has established who they are."""

    case: CaseRow
    inquiry: Inquiry
    by: str
    refunds_seen: int  # how many had been started for the case when they looked
    evidence_added: tuple[str, ...] = ()
    closes: bool = True


class Started(NamedTuple):
    view: RefundView
    is_new: bool  # False if the same person had just asked for the same, as with a double click.


class Intake:
    def __init__(self, store: Store, orders: Orders | None = None) -> None:
        self._store = store
        self._orders = orders or Orders(store)

    def propose(self, document: str, workflow_id: str) -> RefundView | Verdict:
        """A bare verdict means that the proposal became no refund."""
        data: dict[str, object] = {}
        try:
            data = decode(document)
            message = parse_proposal(data)
        except BadInput as error:
            return self._malformed(data, error)
        try:
            return self._propose(message, workflow_id, self._session(message), message.session is None)
        except Refused:
            return self._refusal("session_invalid")

    def propose_for(
        self, message: Proposal | Confirmation, workflow_id: str, session: Session | None
    ) -> RefundView | Verdict:
        """The caller has verified `session`."""
        return self._propose(message, workflow_id, session, lacks_a_session=False)

    def start(self, proposal: Proposal, workflow_id: str, by: str) -> RefundView | Verdict:
        """A reviewer's own proposal. The caller has established who they are."""
        asking = self._asking(proposal, None, lacks_a_session=False)
        return self._store.write(lambda transaction: _propose(transaction, proposal, asking, workflow_id, by))

    def preview(self, asked: CaseRefund) -> RefundView:
        """The refund as `start_for_case` would make it now, or its refusal. Nothing is saved."""
        asking = self._asking(asked.inquiry, None, lacks_a_session=False)
        return self._store.write(lambda transaction: _for_case(transaction, asked, asking, None)).view

    def start_for_case(self, asked: CaseRefund, workflow_id: str) -> Started:
        """Makes a new refund, links it to the case and closes that, or raises `Refused` and saves nothing.

        A refund that the policy blocks leaves the case open.
        """
        asking = self._asking(asked.inquiry, None, lacks_a_session=False)
        return self._store.write(lambda transaction: _for_case(transaction, asked, asking, workflow_id))

    def quote(self, document: str) -> Quote:
        data: dict[str, object] = {}
        try:
            data = decode(document)
            inquiry = parse_inquiry(data)
        except BadInput as error:
            return quotes.declined_quote(self._malformed(data, error))
        try:
            return self._quote(inquiry, self._session(inquiry), inquiry.session is None)
        except Refused:
            return quotes.declined_quote(self._refusal("session_invalid"))

    def quote_for(self, inquiry: Inquiry, session: Session | None) -> Quote:
        return self._quote(inquiry, session, lacks_a_session=False)

    def _propose(
        self,
        message: Proposal | Confirmation,
        workflow_id: str,
        session: Session | None,
        lacks_a_session: bool,
    ) -> RefundView | Verdict:
        if isinstance(message, Confirmation):
            confirmation, asking = _vouched(message, session), self._asking(message, session, lacks_a_session)
            return self._store.write(
                lambda transaction: _confirm(transaction, confirmation, asking, workflow_id)
            )
        proposal, asking = _vouched(message, session), self._asking(message, session, lacks_a_session)
        return self._store.write(lambda transaction: _propose(transaction, proposal, asking, workflow_id))

    def _quote(self, inquiry: Inquiry, session: Session | None, lacks_a_session: bool) -> Quote:
        vouched, asking = _vouched(inquiry, session), self._asking(inquiry, session, lacks_a_session)
        return self._store.write(lambda transaction: _quote(transaction, vouched, asking))

    def _asking(
        self, message: Inquiry | Confirmation, session: Session | None, lacks_a_session: bool
    ) -> _Asking:
        if lacks_a_session and self._orders.has_source:
            with self._store.read() as transaction:
                _do_without_a_session(transaction.context)
        if isinstance(message, Inquiry):
            order_id, freshness = self._orders.look_up(message.order_id)
        else:
            order_id = self._order_quoted(message.quote_id)
            freshness = self._orders.refresh(order_id) if order_id else "current"
        return _Asking(order_id, freshness, session.refund_to if session else None, lacks_a_session)

    def _order_quoted(self, quote_id: str) -> str:
        with self._store.connection() as connection:
            return refunds.order_quoted(connection, quote_id) or ""

    def _session(self, message: Inquiry | Confirmation) -> Session | None:
        if message.session is None:
            return None  # Whether the policy allows that is seen in the transaction, which reads it anyway.
        with self._store.read() as transaction:
            context = transaction.context
        return read_session(message.session, context.admin, context.now)

    def _malformed(self, data: dict[str, object], error: BadInput) -> Verdict:
        try:
            customer_id = parse(_Sender, {"customer_id": data.get("customer_id")}).customer_id
        except BadInput:  # With no customer there is no stream to record it in.
            return self._refusal("invalid_proposal", str(error))

        def work(transaction: Transaction) -> None:
            transaction.lock(CUSTOMER + customer_id)
            customer, now = transaction.customer(customer_id), transaction.context.now
            event = customers.ProposalTurnedAway(at=now, code="invalid_proposal", detail=str(error))
            transaction.save_customer(customer_id, customer, customers.turn_away(customer, event))

        self._store.write(work)
        return self._refusal("invalid_proposal", str(error))

    def _refusal(self, code: str, detail: str = "") -> Verdict:
        with self._store.read() as transaction:
            admin = transaction.context.admin
        return refusal(code, admin.policy_version, Wording(admin.policy), detail=detail)


def _propose(
    transaction: Transaction, proposal: Proposal, asking: _Asking, workflow_id: str, by: str | None = None
) -> RefundView | Verdict:
    state, requester, context = _open(transaction, proposal, asking)
    details = personal.seal(proposal.personal)
    request = proposal.as_request(
        proposal.request_id, context.policy, details.digest if details else None, asking.methods
    )
    decision = proposals.propose(
        state,
        requester,
        request.model_copy(update={"started_by": by}),
        workflow_id,
        _with_review_draw(context),
    )
    return _answer(transaction, _save(transaction, state, requester, decision, details), decision)


def _for_case(
    transaction: Transaction, asked: CaseRefund, asking: _Asking, workflow_id: str | None
) -> Started:
    """Without a workflow, it only decides."""
    case_id, customer_id = asked.case.case_id, asked.case.customer_id
    transaction.lock(CUSTOMER + customer_id)  # A guest's stream is not that of the order's customer.
    customer = transaction.customer(customer_id)
    state, requester, context = _open(transaction, asked.inquiry, asking)
    if state is None:
        raise Refused("order_not_found", "Not started: there is no such order.")
    details = personal.seal(asked.inquiry.personal)
    request_id = next(name for n in count() if (name := f"{case_id}-{n}") not in state.requests)
    request = asked.inquiry.as_request(request_id, context.policy, details.digest if details else None)
    request = request.model_copy(update={"started_by": asked.by})
    unseen = [each.refund_id for each in customer.refunds_of(case_id)[asked.refunds_seen :]]
    if workflow_id and (first := staff_refunds.sent_before(state, request, unseen)):
        return Started(RefundView(state, first, context), is_new=False)
    customers.require_unchanged(customer, case_id, asked.refunds_seen)
    decision = proposals.propose(state, requester, request, workflow_id or "", _with_review_draw(context))
    after = staff_refunds.as_started(state, request, decision)
    view = RefundView(after, after.requests[request_id], context)
    if workflow_id:
        _link(transaction, asked, customer, view)
        transaction.save_order(state, decision.order_events, details)
    return Started(view, is_new=True)


def _link(
    transaction: Transaction, asked: CaseRefund, customer: customers.Customer, view: RefundView
) -> None:
    case, now = asked.case, view.context.now
    note = personal.seal({"note": asked.inquiry.summary} if asked.inquiry.summary else {})
    events: list[Event] = [
        customers.CaseRefundStarted(
            at=now,
            case_id=case.case_id,
            refund_id=view.refund_id,
            order_id=view.state.order.order_id,
            by=asked.by,
            note=note.digest if note else None,
            evidence=asked.evidence_added,
        )
    ]
    if asked.closes and view.refund.status != "blocked":
        events += customers.close_case(customer, case.case_id, None, now, asked.by)
    personal.keep(transaction.flush(), case.customer_id, note)
    transaction.save_customer(case.customer_id, customer, events)


def _confirm(
    transaction: Transaction, confirmation: Confirmation, asking: _Asking, workflow_id: str
) -> RefundView | Verdict:
    state, requester, context = _open(transaction, confirmation, asking)
    decision = quotes.confirm(state, requester, confirmation, workflow_id, _with_review_draw(context))
    return _answer(transaction, _save(transaction, state, requester, decision, None), decision)


def _quote(transaction: Transaction, inquiry: Inquiry, asking: _Asking) -> Quote:
    state, requester, context = _open(transaction, inquiry, asking)
    details = personal.seal(inquiry.personal)
    request = inquiry.as_request(
        f"qt_{secrets.token_hex(12)}", context.policy, details.digest if details else None, asking.methods
    )
    decision = quotes.quote(state, requester, request, context)
    _save(transaction, state, requester, decision, details)
    return decision.quote


def _with_review_draw(context: Context) -> Context:
    """A quote gets none, or an agent could ask until it drew a case that nobody will review."""
    return replace(context, review_draw=secrets.SystemRandom().random())


def _open(
    transaction: Transaction, message: Inquiry | Confirmation, asking: _Asking
) -> tuple[OrderState | None, Requester, Context]:
    customer_id, order_id = message.customer_id, asking.order_id
    recent = transaction.lock_for_a_proposal(customer_id, order_id, message.conversation_id)
    state = transaction.find_order(order_id)
    if asking.lacks_a_session:
        _do_without_a_session(transaction.context)
    history, signals = recent.read(state.order.currency if state else None, transaction.context)
    # Only an outage is the same for every order. Any other answer would tell a stranger that this one exists.
    is_theirs = state is not None and state.order.customer_id == customer_id
    unconfirmed = asking.freshness == "unreachable" or (asking.freshness != "current" and is_theirs)
    typed = message.order_id if isinstance(message, Inquiry) else None
    requester = Requester(customer_id, order_id, transaction.customer(customer_id), history, signals, typed)
    return state, requester, replace(transaction.context, order_unconfirmed=unconfirmed)


def _do_without_a_session(context: Context) -> None:
    if context.policy.require_session:
        raise Refused("token_invalid", "The policy requires a session.")


def _vouched(message: Message, session: Session | None) -> Message:
    """With a session, the conversation and the evidence are the host's, whatever the message says."""
    if session is None:
        return message
    if session.customer_id != message.customer_id:
        raise Refused("token_invalid", "The session is another customer's.")
    return message.model_copy(
        update={"conversation_id": session.conversation_id, "evidence": session.evidence}
    )


def _save(
    transaction: Transaction,
    state: OrderState | None,
    requester: Requester,
    decision: Decision | quotes.QuoteDecision,
    details: personal.Sealed | None,
) -> OrderState | None:
    for event in decision.customer_events:
        if isinstance(event, customers.CaseOpened):
            personal.keep(transaction.flush(), requester.customer_id, details)
            if event.conversation_id:
                transcripts.keep(transaction.flush(), Key(requester.customer_id, event.conversation_id))
    transaction.save_customer(requester.customer_id, requester.customer, decision.customer_events)
    named = any(isinstance(event, RefundProposed | QuoteIssued) for event in decision.order_events)
    return transaction.save_order(state, decision.order_events, details if named else None) if state else None


def _answer(transaction: Transaction, state: OrderState | None, decision: Decision) -> RefundView | Verdict:
    if isinstance(decision.answer, Verdict):
        return decision.answer
    assert state is not None
    return RefundView(state, decision.answer, transaction.context)
