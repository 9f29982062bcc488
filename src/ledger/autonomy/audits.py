"""Drawing audits and second looks. The draw is recorded first, so that a crash cannot change the sample."""

import secrets
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from ledger.autonomy import audit_budget, records, second_looks
from ledger.autonomy.audit_budget import Plan, is_drawn
from ledger.autonomy.histories import WEEKS
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.review import audits
from ledger.domain.review.second_looks import draw as draw_second_look
from ledger.domain.streams.autonomy import AuditOpened
from ledger.services import Ledger
from ledger.services.queues import PAGE
from ledger.store.queries import decision_outcomes
from ledger.store.queries.queues import Depth
from ledger.store.store import Store
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping

FIRST_DRAW_COVERS = timedelta(days=30)


class Draw(NamedTuple):
    """`opened` is None if it was too soon for another."""

    opened: AuditOpened | None
    drawn: int


def draw(ledger: Ledger, at_most_every: timedelta = timedelta(0), skipping: Skipping = STRICT) -> Draw:
    """Samples the auto refunds since the last draw, after finishing that one if it was cut short."""
    last = ledger.admin.state().autonomy.last_audit
    drawn = _mark(ledger.store, last, skipping) if last else 0
    if last and ledger.store.clock() - last.at < at_most_every:
        return Draw(None, drawn)
    seed = secrets.token_hex(16)
    # Reading the whole record is slow, so it is done before the lock is taken.
    with ledger.store.snapshot() as transaction:
        context, assessment = transaction.context, records.assessment(transaction, skipping)
        sold = decision_outcomes.orders_by_week(transaction.connection, context.now, WEEKS)
        histories = records.recent_weeks(transaction)
        is_first_today = last is None or last.at.date() < context.now.date()
        again = second_looks.pick(transaction, seed, assessment, skipping) if is_first_today else ()
    plan = audit_budget.plan(context.policy, assessment.shop.audit_rate, histories, sold, context.now)
    opened = ledger.store.write(partial(_open, after=last, plan=plan, seed=seed, again=again))
    return Draw(opened, drawn + (_mark(ledger.store, opened, skipping) if opened else 0))


def waiting(store: Store, after: str | None = None, limit: int | None = PAGE) -> list[DecisionOutcome]:
    """Oldest first, from after the refund `after`."""
    with store.connection() as connection:
        return decision_outcomes.awaiting_audit(connection, after, limit)


def backlog(store: Store) -> Depth:
    with store.connection() as connection:
        return decision_outcomes.audit_backlog(connection)


def _open(
    transaction: Transaction, after: AuditOpened | None, plan: Plan, seed: str, again: tuple[str, ...]
) -> AuditOpened | None:
    # The lock waits for decisions under way, so none falls between two draws.
    transaction.lock_administration()
    context = transaction.context
    if context.admin.autonomy.last_audit != after:
        return None
    since = after.at if after else context.now - FIRST_DRAW_COVERS
    counts = decision_outcomes.count_auto_refunds(transaction.flush(), since, context.now)
    opened = AuditOpened(
        at=context.now,
        since=since,
        seed=seed,
        strata=audit_budget.stratify(context.policy, plan, counts),
        rate=plan.rate,
        watched=plan.watched,
        caps=plan.caps,
        second_looks=again,
    )
    transaction.save_administration([opened])
    return opened


def _mark(store: Store, opened: AuditOpened, skipping: Skipping) -> int:
    chances = {stratum.segment: stratum.chance for stratum in opened.strata}
    with store.snapshot() as transaction:
        sample = [
            (row.order_id, partial(audits.draw, row.refund_id, chances[row.segment]))
            for row in decision_outcomes.not_drawn_for_audit(transaction.connection, opened.since)
            if row.proposed_at < opened.at
            and is_drawn(opened.seed, row.refund_id, chances.get(row.segment, 0))
        ]
        again = {refund_id: transaction.order_of(refund_id) for refund_id in opened.second_looks}
    for refund_id, order_id in again.items():
        with skipping:
            store.change(order_id, partial(draw_second_look, refund_id))
    drawn = 0
    for order_id, rule in sample:
        with skipping:
            drawn += len(store.change(order_id, rule).events)
    return drawn
