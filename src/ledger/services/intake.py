"""Proposals and quotes, from the text that an agent sent to one saved decision."""

from typing import TypeVar

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.common.values import Id, Value, parse
from ledger.domain.decisions import quotes
from ledger.domain.order_stream.customer_messages import refusal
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
from ledger.services import deciding
from ledger.services.deciding import Asking, CaseRefund, Started
from ledger.services.orders import Orders
from ledger.services.refund_view import RefundView
from ledger.services.screener import Screener
from ledger.store.queries import refunds
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER
from ledger.store.transaction import Transaction
from ledger.tokens import Session, read_session

__all__ = ["CaseRefund", "Intake", "Started"]

Message = TypeVar("Message", Proposal, Inquiry, Confirmation)


class _Sender(Value):
    customer_id: Id


class Intake:
    def __init__(self, store: Store, orders: Orders | None = None, screener: Screener | None = None) -> None:
        self._store = store
        self._orders = orders or Orders(store)
        self._screener = screener or Screener()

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
        return self._store.write(
            lambda transaction: deciding.propose(transaction, proposal, asking, workflow_id, by)
        )

    def preview(self, asked: CaseRefund) -> Started:
        """The refund as `start_for_case` would make it now, or its refusal. Nothing is saved."""
        asking = self._asking(asked.inquiry, None, lacks_a_session=False)
        return self._store.write(lambda transaction: deciding.for_case(transaction, asked, asking, None))

    def start_for_case(self, asked: CaseRefund, workflow_id: str) -> Started:
        """Makes a new refund, links it to the case and closes that, or raises `Refused` and saves nothing.

        A refund that the policy blocks leaves the case open.
        """
        asking = self._asking(asked.inquiry, None, lacks_a_session=False)
        return self._store.write(
            lambda transaction: deciding.for_case(transaction, asked, asking, workflow_id)
        )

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
                lambda transaction: deciding.confirm(transaction, confirmation, asking, workflow_id)
            )
        proposal, asking = _vouched(message, session), self._asking(message, session, lacks_a_session)
        return self._store.write(
            lambda transaction: deciding.propose(transaction, proposal, asking, workflow_id)
        )

    def _quote(self, inquiry: Inquiry, session: Session | None, lacks_a_session: bool) -> Quote:
        vouched, asking = _vouched(inquiry, session), self._asking(inquiry, session, lacks_a_session)
        return self._store.write(lambda transaction: deciding.quote(transaction, vouched, asking))

    def _asking(
        self, message: Inquiry | Confirmation, session: Session | None, lacks_a_session: bool
    ) -> Asking:
        if lacks_a_session and self._orders.has_source:
            with self._store.read() as transaction:
                deciding.do_without_a_session(transaction.context)
        if isinstance(message, Inquiry):
            order_id, freshness = self._orders.look_up(message.order_id)
        else:
            order_id = self._order_quoted(message.quote_id)
            freshness = self._orders.refresh(order_id) if order_id else "current"
        # A confirmation has no words. Its quote has what was found in them.
        findings = self._screener.findings(message) if isinstance(message, Inquiry) else None
        return Asking(order_id, freshness, session.refund_to if session else None, lacks_a_session, findings)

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


def _vouched(message: Message, session: Session | None) -> Message:
    """With a session, the conversation and the evidence are the host's, whatever the message says."""
    if session is None:
        return message
    if session.customer_id != message.customer_id:
        raise Refused("token_invalid", "The session is another customer's.")
    return message.model_copy(
        update={"conversation_id": session.conversation_id, "evidence": session.evidence}
    )
