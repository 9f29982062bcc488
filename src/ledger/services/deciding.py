"""What a proposal, a quote or a reviewer's refund does inside its one transaction."""

import secrets
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from ledger.domain.common.errors import Refused
from ledger.domain.decisions import proposals, quotes, staff_refunds
from ledger.domain.decisions.proposals import Decision, Requester
from ledger.domain.order_stream.events import Event, QuoteIssued, RefundProposed
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Quote, Verdict
from ledger.domain.requests.marks import evidence_marks
from ledger.domain.requests.proposal import (
    Confirmation,
    Inquiry,
    Proposal,
)
from ledger.domain.requests.request import ModelFindings
from ledger.domain.streams import customer as customers
from ledger.domain.streams.administration import Context
from ledger.services import shadow
from ledger.services.orders import Freshness
from ledger.services.refund_view import RefundView
from ledger.store import personal, transcripts
from ledger.store.conversations import Key
from ledger.store.projections import CaseRow
from ledger.store.recent import Subject
from ledger.store.streams import CUSTOMER
from ledger.store.transaction import Transaction


class Asking(NamedTuple):
    """What is settled before the transaction. `methods` are those that the session vouches for."""

    order_id: str
    freshness: Freshness
    methods: tuple[str, ...] | None
    lacks_a_session: bool
    findings: ModelFindings | None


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


def propose(
    transaction: Transaction, proposal: Proposal, asking: Asking, workflow_id: str, by: str | None = None
) -> RefundView | Verdict:
    state, requester, context = _open(transaction, proposal, asking)
    details = personal.seal(proposal.personal)
    request = proposal.as_request(
        proposal.request_id, context.policy, details.digest if details else None, asking.methods
    ).with_findings(asking.findings)
    decision = proposals.propose(
        state,
        requester,
        request.model_copy(update={"started_by": by}),
        workflow_id,
        _with_review_draw(context),
    )
    if by:
        shadow.require_off(context)
    decision = shadow.intercept(transaction, state, decision)
    return _answer(transaction, _save(transaction, state, requester, decision, details), decision)


def for_case(transaction: Transaction, asked: CaseRefund, asking: Asking, workflow_id: str | None) -> Started:
    """Without a workflow, it only decides."""
    case_id, customer_id = asked.case.case_id, asked.case.customer_id
    transaction.lock(CUSTOMER + customer_id)  # A guest's stream is not that of the order's customer.
    customer = transaction.customer(customer_id)
    state, requester, context = _open(transaction, asked.inquiry, asking)
    shadow.require_off(context)
    if state is None:
        raise Refused("order_not_found", "Not started: there is no such order.")
    details = personal.seal(asked.inquiry.personal)
    request_id = next(name for n in count() if (name := f"{case_id}-{n}") not in state.requests)
    request = asked.inquiry.as_request(request_id, context.policy, details.digest if details else None)
    request = request.with_findings(asking.findings).model_copy(update={"started_by": asked.by})
    unseen = [each.refund_id for each in customer.refunds_of(case_id)[asked.refunds_seen :]]
    if first := staff_refunds.sent_before(state, request, unseen):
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


def confirm(
    transaction: Transaction, confirmation: Confirmation, asking: Asking, workflow_id: str
) -> RefundView | Verdict:
    state, requester, context = _open(transaction, confirmation, asking)
    decision = quotes.confirm(state, requester, confirmation, workflow_id, _with_review_draw(context))
    decision = shadow.intercept(transaction, state, decision)
    return _answer(transaction, _save(transaction, state, requester, decision, None), decision)


def quote(transaction: Transaction, inquiry: Inquiry, asking: Asking) -> Quote:
    state, requester, context = _open(transaction, inquiry, asking)
    details = personal.seal(inquiry.personal)
    request = inquiry.as_request(
        f"qt_{secrets.token_hex(12)}", context.policy, details.digest if details else None, asking.methods
    ).with_findings(asking.findings)
    decision = quotes.quote(state, requester, request, context)
    _save(transaction, state, requester, shadow.without_a_case(decision, context), details)
    return shadow.without_a_promise(decision.quote, state, context)


def _with_review_draw(context: Context) -> Context:
    """A quote gets none, or an agent could ask until it drew a case that nobody will review."""
    return replace(context, review_draw=secrets.SystemRandom().random())


def _open(
    transaction: Transaction, message: Inquiry | Confirmation, asking: Asking
) -> tuple[OrderState | None, Requester, Context]:
    customer_id, order_id = message.customer_id, asking.order_id
    recent = transaction.lock_for_a_proposal(_subject(message, order_id))
    state = transaction.find_order(order_id)
    if asking.lacks_a_session:
        do_without_a_session(transaction.context)
    history, signals = recent.read(state.order.currency if state else None, transaction.context)
    # Only an outage is the same for every order. Any other answer would tell a stranger that this one exists.
    is_theirs = state is not None and state.order.customer_id == customer_id
    unconfirmed = asking.freshness == "unreachable" or (asking.freshness != "current" and is_theirs)
    typed = message.order_id if isinstance(message, Inquiry) else None
    requester = Requester(customer_id, order_id, transaction.customer(customer_id), history, signals, typed)
    requester = shadow.with_its_history(transaction, state, requester)
    return state, requester, replace(transaction.context, order_unconfirmed=unconfirmed)


def _subject(message: Inquiry | Confirmation, order_id: str) -> Subject:
    subject = Subject(message.customer_id, order_id, message.conversation_id)
    if isinstance(message, Confirmation):
        return subject._replace(quote_id=message.quote_id)
    return subject._replace(evidence=frozenset(evidence_marks(each.ref for each in message.evidence)))


def do_without_a_session(context: Context) -> None:
    if context.policy.require_session:
        raise Refused("token_invalid", "The policy requires a session.")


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
