"""Drawing auto refunds for audit. The draw is recorded first, so that a crash cannot change the sample."""

import hashlib
import secrets
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.review import audits
from ledger.domain.streams.autonomy import AuditOpened, Stratum
from ledger.services import Ledger
from ledger.services.queues import PAGE
from ledger.store.queries import decision_outcomes
from ledger.store.queries.queues import Depth
from ledger.store.store import Store
from ledger.store.transaction import Transaction

FIRST_DRAW_COVERS = timedelta(days=30)


class Draw(NamedTuple):
    """`opened` is None if it was too soon for another."""

    opened: AuditOpened | None
    drawn: int


def draw(ledger: Ledger, at_most_every: timedelta = timedelta(0)) -> Draw:
    """Samples the auto refunds since the last draw, after finishing that one if it was cut short."""
    last = ledger.admin.state().autonomy.last_audit
    drawn = _mark(ledger.store, last) if last else 0
    opened = ledger.store.write(partial(_open, after=last, at_most_every=at_most_every))
    return Draw(opened, drawn + (_mark(ledger.store, opened) if opened else 0))


def stratify(policy: Policy, counts: Mapping[Segment, int]) -> tuple[Stratum, ...]:
    """A quiet category is sampled above its rate, or it would never gather any evidence."""
    strata = []
    for segment, refunds in sorted(counts.items()):
        level = level_of(policy, segment)
        rate = policy.audit.autonomous if level and level.position == "autonomous" else policy.audit.hotl
        chance = min(1.0, max(float(rate), policy.audit.minimum / refunds)) if rate else 0.0
        strata.append(Stratum(segment=segment, refunds=refunds, chance=chance))
    return tuple(strata)


def is_drawn(seed: str, refund_id: str, chance: float) -> bool:
    """Anyone can check a sample from the recorded seed, and nobody could have known it beforehand."""
    return int.from_bytes(hashlib.sha256(f"{seed}:{refund_id}".encode()).digest()) < chance * 2**256


def waiting(store: Store, after: str | None = None, limit: int | None = PAGE) -> list[DecisionOutcome]:
    """Oldest first, from after the refund `after`."""
    with store.connection() as connection:
        return decision_outcomes.awaiting_audit(connection, after, limit)


def backlog(store: Store) -> Depth:
    with store.connection() as connection:
        return decision_outcomes.audit_backlog(connection)


def _open(
    transaction: Transaction, after: AuditOpened | None, at_most_every: timedelta
) -> AuditOpened | None:
    # The lock waits for decisions under way, so none falls between two draws.
    transaction.lock_administration()
    context = transaction.context
    if context.admin.autonomy.last_audit != after or (after and context.now - after.at < at_most_every):
        return None
    since = after.at if after else context.now - FIRST_DRAW_COVERS
    counts = decision_outcomes.count_auto_refunds(transaction.flush(), since, context.now)
    strata = stratify(context.policy, counts)
    opened = AuditOpened(at=context.now, since=since, seed=secrets.token_hex(16), strata=strata)
    transaction.save_administration([opened])
    return opened


def _mark(store: Store, opened: AuditOpened) -> int:
    chances = {stratum.segment: stratum.chance for stratum in opened.strata}
    with store.snapshot() as transaction:
        sample = [
            (row.order_id, partial(audits.draw, row.refund_id, chances[row.segment]))
            for row in decision_outcomes.not_drawn_for_audit(transaction.connection, opened.since)
            if row.proposed_at < opened.at
            and is_drawn(opened.seed, row.refund_id, chances.get(row.segment, 0))
        ]
    return sum(len(store.change(order_id, rule).events) for order_id, rule in sample)
