"""Second looks: picking them, each person's queue, and the request with nothing that came after it."""

from datetime import datetime
from itertools import takewhile
from typing import Any, NamedTuple

from ledger.autonomy import audit_budget
from ledger.autonomy.evidence import Assessment
from ledger.domain.common.errors import NotFound, Refused
from ledger.domain.common.values import parse
from ledger.domain.order_stream.events import RefundProposed
from ledger.domain.order_stream.evolve import evolve, evolve_all
from ledger.domain.orders.order import Order
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.commands import Command
from ledger.domain.requests.request import Request
from ledger.domain.review import second_looks as rules
from ledger.domain.streams.administration import Signer
from ledger.services import Ledger
from ledger.services.queues import PAGE
from ledger.store.queries import decision_outcomes, event_log, second_looks
from ledger.store.queries.queues import Depth
from ledger.store.queries.second_looks import JudgeRecord
from ledger.store.store import Store
from ledger.store.streams import ORDER
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping


class Waiting(NamedTuple):
    """A row of the queue. The amount is the one that was asked for."""

    refund_id: str
    order_id: str
    reason: str
    product: str
    amount: int
    currency: str
    proposed_at: datetime


class Judgement(NamedTuple):
    by: tuple[str, ...]
    agrees: bool


class SecondLook(NamedTuple):
    """All that a page or a terminal is given, so that neither can show more. `order` is as it stood then."""

    refund_id: str
    proposed_at: datetime
    order: Order
    request: Request
    amount: int
    details: dict[str, Any]
    judgements: tuple[Judgement, Judgement] | None  # None until the second is given


def pick(
    transaction: Transaction, seed: str, assessment: Assessment, skipping: Skipping = STRICT
) -> tuple[str, ...]:
    context = transaction.context
    seniors = {each.name for each in context.admin.signers.values() if each.is_senior and not each.revoked}
    since = context.now - audit_budget.SECOND_LOOKS_COVER
    cases = [
        case
        for case in decision_outcomes.proposed_since(transaction.connection, since)
        if case.source == "ledger" and case.tier != "block" and case.judge and seniors - {case.judge}
    ]
    # Only its stream names everyone who had a hand in a refund, so it is read just for those picked.
    while True:
        picked = audit_budget.second_looks(seed, assessment, cases, context.now)
        unfit = [case for case in picked if not _can_be_drawn(transaction, case, skipping)]
        if not unfit:
            return tuple(case.refund_id for case in picked)
        cases = [case for case in cases if case not in unfit]


def _can_be_drawn(transaction: Transaction, case: DecisionOutcome, skipping: Skipping) -> bool:
    with skipping:
        refund = transaction.order(case.order_id).refunds[case.refund_id]
        return rules.can_be_drawn(refund, transaction.context.admin)
    return False


def waiting(
    store: Store, person: Signer, after: str | None = None, limit: int | None = PAGE
) -> list[Waiting]:
    """Those that this person may judge, oldest first, from after the refund `after`."""
    if not person.is_senior:
        return []
    with store.connection() as connection:
        cases = second_looks.awaiting(connection, person.name, after, limit)
    return [Waiting._make(getattr(case, name) for name in Waiting._fields) for case in cases]


def backlog(store: Store, person: Signer) -> Depth:
    if not person.is_senior:
        return Depth(0, None)
    with store.connection() as connection:
        return second_looks.backlog(connection, person.name)


def by_first_judge(store: Store) -> list[JudgeRecord]:
    with store.connection() as connection:
        return second_looks.by_first_judge(connection)


def get(ledger: Ledger, refund_id: str, person: Signer) -> SecondLook:
    view = ledger.refunds.get(refund_id)
    refund, judgements = view.refund, None
    if refund.second_judge:
        first_agrees = refund.audit_agrees if refund.auto_amount else refund.reviewer_agrees
        judgements = (
            Judgement(refund.judges[-1:] if refund.auto_amount else refund.judges, bool(first_agrees)),
            Judgement((refund.second_judge,), bool(refund.second_agrees)),
        )
    elif not (refund.second_look and rules.may_judge(person, refund)):
        raise NotFound(rules.NOT_YOURS)
    order = _order_when_proposed(ledger.store, view.state.order.order_id, refund_id)
    amount, details = rules.amount_asked(refund), ledger.refunds.details(view)
    return SecondLook(refund_id, refund.proposed_at, order, refund.request, amount, details, judgements)


def command(look: SecondLook, agrees: bool, note: str | None) -> Command:
    given = {"refund_id": look.refund_id, "amount": look.amount, "agrees": agrees, "note": note}
    return parse(Command, {"action": "second_look"} | given)


def judge(ledger: Ledger, refund_id: str, token: str) -> None:
    """No money moves, so it needs no workflow."""
    outcome, _ = ledger.refunds.present(refund_id, token)
    if outcome.refusal:
        raise Refused(outcome.refusal, outcome.message)


def _order_when_proposed(store: Store, order_id: str, refund_id: str) -> Order:
    """A later version may say that the order was refunded or cancelled."""
    with store.connection() as connection:
        events = (entry.event for entry in event_log.entries_of(connection, ORDER + order_id))
    first, *rest = takewhile(
        lambda e: not (isinstance(e, RefundProposed) and e.refund_id == refund_id), events
    )
    return evolve_all(evolve(None, first), rest).order
