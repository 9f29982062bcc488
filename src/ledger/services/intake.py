"""Proposals and quotes, from the text that an agent sent to one saved decision."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ledger.domain import customer as customers
from ledger.domain import proposing, quoting
from ledger.domain.administration import Context
from ledger.domain.answers import refusal
from ledger.domain.errors import BadInput, Refused
from ledger.domain.events import Event, QuoteIssued, RefundProposed
from ledger.domain.proposal import Confirmation, Inquiry, Proposal, decode, parse_inquiry, parse_proposal
from ledger.domain.proposing import Asker, Decision
from ledger.domain.state import OrderState
from ledger.domain.values import Id, Value, parse
from ledger.domain.verdict import Quote, Verdict
from ledger.services.orders import Freshness, Orders
from ledger.services.standing import Standing
from ledger.store import conversations, guards, personal
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER, ORDER
from ledger.store.transaction import Transaction
from ledger.tokens import Session, read_session

Message = TypeVar("Message", Proposal, Inquiry, Confirmation)
_KEEPS_DETAILS = (RefundProposed, QuoteIssued, customers.CaseOpened)


class _Sender(Value):
    customer_id: Id


class _Asking(NamedTuple):
    """What is settled before the transaction. `methods` are those that the session vouches for."""

    order_id: str
    freshness: Freshness
    methods: tuple[str, ...] | None = None


class Intake:
    def __init__(self, store: Store, orders: Orders | None = None) -> None:
        self._store = store
        self._orders = orders or Orders(store)

    def propose(self, document: str, workflow_id: str) -> Standing | Verdict:
        """A bare verdict means that the proposal became no refund."""
        data: dict[str, object] = {}
        try:
            data = decode(document)
            message = parse_proposal(data)
        except BadInput as error:
            return self._malformed(data, error)
        try:
            return self.propose_for(message, workflow_id, self._session(message))
        except Refused:
            return self._refusal("session_invalid")

    def propose_for(
        self, message: Proposal | Confirmation, workflow_id: str, session: Session | None
    ) -> Standing | Verdict:
        """The caller has verified `session`."""
        if isinstance(message, Confirmation):
            confirmation, order_id = _vouched(message, session), self._order_quoted(message.quote_id)
            asking = _Asking(order_id, self._orders.refresh(order_id) if order_id else "current")
            return self._store.write(
                lambda transaction: _confirm(transaction, confirmation, asking, workflow_id)
            )
        proposal = _vouched(message, session)
        asking = self._asking(proposal, session)
        return self._store.write(lambda transaction: _propose(transaction, proposal, asking, workflow_id))

    def start(self, proposal: Proposal, workflow_id: str, by: str) -> Standing | Verdict:
        """A reviewer's own proposal. The caller has established who they are."""
        asking = self._asking(proposal, None)
        return self._store.write(lambda transaction: _propose(transaction, proposal, asking, workflow_id, by))

    def quote(self, document: str) -> Quote:
        data: dict[str, object] = {}
        try:
            data = decode(document)
            inquiry = parse_inquiry(data)
        except BadInput as error:
            return quoting.declined_quote(self._malformed(data, error))
        try:
            return self.quote_for(inquiry, self._session(inquiry))
        except Refused:
            return quoting.declined_quote(self._refusal("session_invalid"))

    def quote_for(self, inquiry: Inquiry, session: Session | None) -> Quote:
        vouched = _vouched(inquiry, session)
        asking = self._asking(vouched, session)
        return self._store.write(lambda transaction: _quote(transaction, vouched, asking))

    def _asking(self, inquiry: Inquiry, session: Session | None) -> _Asking:
        return _Asking(
            inquiry.order_id, self._orders.refresh(inquiry.order_id), session.refund_to if session else None
        )

    def _order_quoted(self, quote_id: str) -> str:
        with self._store.connection() as connection:
            row = connection.execute(
                "SELECT order_id FROM ledger.quotes WHERE quote_id = %s", [quote_id]
            ).fetchone()
        return row[0] if row else ""

    def _session(self, message: Inquiry | Confirmation) -> Session | None:
        with self._store.read() as transaction:
            context = transaction.context
        if message.session is None and not context.policy.require_session:
            return None
        return read_session(message.session or "", context.admin, context.now)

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
            return refusal(code, transaction.context.admin.policy_version, detail=detail)


def _propose(
    transaction: Transaction, proposal: Proposal, asking: _Asking, workflow_id: str, by: str | None = None
) -> Standing | Verdict:
    state, asker, context = _open(transaction, proposal, asking)
    details = personal.seal(proposal.personal)
    request = proposal.as_request(
        proposal.request_id, context.policy, details.digest if details else None, asking.methods
    )
    decision = proposing.propose(
        state, asker, request.model_copy(update={"started_by": by}), workflow_id, _with_luck(context)
    )
    return _answer(transaction, _save(transaction, state, asker, decision, details), decision)


def _confirm(
    transaction: Transaction, confirmation: Confirmation, asking: _Asking, workflow_id: str
) -> Standing | Verdict:
    state, asker, context = _open(transaction, confirmation, asking)
    decision = quoting.confirm(state, asker, confirmation, workflow_id, _with_luck(context))
    return _answer(transaction, _save(transaction, state, asker, decision, None), decision)


def _quote(transaction: Transaction, inquiry: Inquiry, asking: _Asking) -> Quote:
    state, asker, context = _open(transaction, inquiry, asking)
    details = personal.seal(inquiry.personal)
    request = inquiry.as_request(
        f"qt_{secrets.token_hex(12)}", context.policy, details.digest if details else None, asking.methods
    )
    decision = quoting.quote(state, asker, request, context)
    _save(transaction, state, asker, decision, details)
    return decision.quote


def _with_luck(context: Context) -> Context:
    """A quote gets none, or an agent could ask until it drew a case that nobody will review."""
    return replace(context, luck=secrets.SystemRandom().random())


def _open(
    transaction: Transaction, message: Inquiry | Confirmation, asking: _Asking
) -> tuple[OrderState | None, Asker, Context]:
    customer_id, order_id, connection = message.customer_id, asking.order_id, transaction.connection
    transaction.lock(CUSTOMER + customer_id, ORDER + order_id)
    state = transaction.find_order(order_id)
    history = guards.history(connection, state, transaction.context)
    signals: frozenset[str] = frozenset()
    if message.conversation_id:
        signals = conversations.signals(connection, conversations.Key(customer_id, message.conversation_id))
    # An order that the source lacks is simply not found, unless this customer has it in the ledger.
    is_theirs = state is not None and state.order.customer_id == customer_id
    unconfirmed = asking.freshness == "unreachable" or (asking.freshness == "missing" and is_theirs)
    asker = Asker(customer_id, order_id, transaction.customer(customer_id), history, signals)
    return state, asker, replace(transaction.context, order_unconfirmed=unconfirmed)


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
    asker: Asker,
    decision: Decision | quoting.QuoteDecision,
    details: personal.Sealed | None,
) -> OrderState | None:
    events: Sequence[Event] = [*decision.order_events, *decision.customer_events]
    if any(isinstance(event, _KEEPS_DETAILS) for event in events):
        personal.keep(transaction.connection, asker.customer_id, details)
    transaction.save_customer(asker.customer_id, asker.customer, decision.customer_events)
    return transaction.save_order(state, decision.order_events) if state else None


def _answer(transaction: Transaction, state: OrderState | None, decision: Decision) -> Standing | Verdict:
    if isinstance(decision.answer, Verdict):
        return decision.answer
    assert state is not None
    return Standing(state, decision.answer, transaction.context)
