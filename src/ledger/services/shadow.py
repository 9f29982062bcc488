"""Shadow mode: deciding without holding, and hearing what people did."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple, TypeVar

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.decisions import proposals
from ledger.domain.decisions.proposals import Decision, Requester
from ledger.domain.decisions.quotes import QuoteDecision
from ledger.domain.order_stream.events import RefundProposed, RefundValidated
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import Quote
from ledger.domain.orders.order_ids import order_meant
from ledger.domain.past import shadow
from ledger.domain.past.formats import ShadowReport
from ledger.domain.past.stream import DecisionReported, Past, PastDecision
from ledger.domain.policy.messages import Wording
from ledger.domain.streams.administration import Context
from ledger.domain.streams.customer import CaseOpened
from ledger.services.reports import Reports
from ledger.store.queries import past_decisions
from ledger.store.store import Store
from ledger.store.transaction import Transaction

Decided = TypeVar("Decided", Decision, QuoteDecision)


class Heard(NamedTuple):
    decision_id: str
    is_new: bool


def with_its_history(transaction: Transaction, state: OrderState | None, requester: Requester) -> Requester:
    """What people were left to decide counts for good. The limits bind as they would have, while it is on."""
    context = transaction.context
    if state is None or not _was_ever_on(context):
        return requester
    order, now = state.order, context.now
    history = requester.history._replace(
        left_to_people=shadow.left_to_people(transaction.past(order.order_id), context.policy.shadow)
    )
    if context.policy.shadow:
        connection, since = transaction.flush(), now - timedelta(days=context.policy.customers.window_days)
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        count = past_decisions.count_automatic_in_shadow(connection, requester.customer_id, since)
        spent = past_decisions.spent_in_shadow(connection, order.currency, today)
        history = history._replace(
            recent_auto_refunds=history.recent_auto_refunds + count,
            auto_today=history.auto_today + spent.total(),
            categories_today=spent + Counter(history.categories_today),
        )
    return replace(requester, history=history)


def _was_ever_on(context: Context) -> bool:
    return any(published.policy.shadow for published in context.admin.policies)


def intercept(transaction: Transaction, state: OrderState | None, decision: Decision) -> Decision:
    """In shadow mode, a decision that would make a refund is recorded as evidence instead.

    Its request id keeps that answer once the mode is off, because people may have paid it by then.
    """
    context = transaction.context
    if not _was_ever_on(context):
        return decision
    proposed = next((each for each in decision.order_events if isinstance(each, RefundProposed)), None)
    if state is None or proposed is None:
        return without_a_case(decision, context)
    [validated] = (each for each in decision.order_events if isinstance(each, RefundValidated))
    past, request = transaction.past(state.order.order_id), proposed.request
    if known := shadow.answered_before(past, request):
        if not shadow.asks_the_same(known.request, request):
            return proposals.refuse(state, request, "request_conflict", context)
        return Decision(shadow.verdict(state, known, context))
    if not context.policy.shadow:
        return decision
    if twin := shadow.look_alike(past, request, context.now):
        return Decision(shadow.verdict(state, twin, context))
    if len(past.in_shadow) >= shadow.MAX_PER_ORDER:
        return proposals.refuse(state, request, "too_many_requests", context)
    rehearsed = shadow.rehearse(state, proposed, validated, context)
    transaction.save_past(state.order.order_id, past, [rehearsed])
    return Decision(shadow.verdict(state, rehearsed, context))


def without_a_case(decision: Decided, context: Context) -> Decided:
    """The shop's own process has the request, so an order that is not found goes to no reviewer."""
    if not context.policy.shadow:
        return decision
    kept = [event for event in decision.customer_events if not isinstance(event, CaseOpened)]
    return replace(decision, customer_events=kept)


def without_a_promise(quote: Quote, state: OrderState | None, context: Context) -> Quote:
    """A quote with no reason is about no order of this customer's, and keeps its own words."""
    if not context.policy.shadow or state is None or quote.reason is None:
        return quote
    message = Wording(context.policy, state.order.locale).say(shadow.CODE)
    hints: dict[str, object] = {"ineligible_items": [], "eligible_part": None, "other_reasons": []}
    # A model that read `auto` would tell the customer that the refund is certain.
    tier = "review" if quote.eligible else "block"
    return quote.model_copy(update={"message": message, "tier": tier, "reasons": [shadow.CODE], **hints})


def require_off(context: Context) -> None:
    if context.policy.shadow:
        raise Refused(shadow.CODE, "Not started: in shadow mode the ledger holds and pays nothing.")


class Shadow:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reports = Reports(store, _order_of, _record)

    def report(self, report: ShadowReport, by: str | None = None) -> Heard:
        return self._reports.one(report, by)

    def report_all(self, reports: Sequence[tuple[str, ShadowReport]], by: str | None = None) -> list[Heard]:
        return self._reports.all_or_none(reports, by)

    def currency_of(self, report: ShadowReport) -> str:
        with self._store.read() as transaction:
            return transaction.order(_order_of(transaction, report)).order.currency


def _order_of(transaction: Transaction, report: ShadowReport) -> str:
    if report.order_id:
        return order_meant(report.order_id, lambda order_id: transaction.find_order(order_id) is not None)
    if report.decision_id is None:
        raise BadInput("decision_id: name a shadow decision or an order")
    if order_id := past_decisions.order_of(transaction.flush(), report.decision_id):
        return order_id
    raise NotFound(f"No shadow decision {report.decision_id!r}.")


def _record(transaction: Transaction, order_id: str, report: ShadowReport, by: str | None) -> Heard:
    past, answer = transaction.past(order_id), report.answer()
    decision = _meant(past, order_id, report)
    key, is_new = decision.rehearsed.decision_id, decision.reported != answer
    if is_new:
        reported = DecisionReported(at=transaction.context.now, decision_id=key, answer=answer, by=by)
        transaction.save_past(order_id, past, [reported])
    return Heard(key, is_new)


def _meant(past: Past, order_id: str, report: ShadowReport) -> PastDecision:
    found = [
        each
        for each in past.in_shadow
        if report.decision_id in (None, each.rehearsed.decision_id)
        and report.request_id in (None, each.rehearsed.request.request_id)
    ]
    if not found:
        raise NotFound(f"Order {order_id!r} has no such shadow decision.")
    if len(found) > 1:
        names = ", ".join(each.rehearsed.decision_id for each in found[:10])
        raise BadInput(
            f"decision_id: order {order_id!r} has {len(found)} shadow decisions. Name one: {names}"
        )
    return found[0]
