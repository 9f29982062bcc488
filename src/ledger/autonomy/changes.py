"""Every change to a category's autonomy: those that are events, and those that a new policy brought."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import pairwise
from typing import Literal

from ledger.domain.common.values import Value
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import Level, Policy
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import CategoryPromoted, Change
from ledger.store.queries import metrics
from ledger.store.store import Store

Kind = Literal["promotion dropped", "promotion altered", "changed by policy"]


class PolicyChange(Value):
    """Worked out from two versions of the policy, so it is known for old ledgers too."""

    at: datetime
    segment: Segment
    kind: Kind
    was: Level | None
    becomes: Level | None
    policy_version: int
    by: str | None


class ShopChange(Value):
    """All autonomy stopped because audits were overdue, or started again."""

    at: datetime
    kind: Literal["suspended", "resumed"]
    detail: str | None
    by: None = None


def whole_history(store: Store) -> list[Change | PolicyChange | ShopChange]:
    """The categories' changes and the shop's, oldest first."""
    with store.connection() as connection:
        changes: list[Change | PolicyChange | ShopChange] = [
            ShopChange(at=at, kind="suspended" if is_start else "resumed", detail=detail)
            for at, is_start, detail in metrics.suspensions(connection)
        ]
    changes += history(store)
    return sorted(changes, key=lambda change: change.at)


def history(store: Store) -> list[Change | PolicyChange]:
    """Oldest first."""
    with store.read() as transaction:
        admin, first_asked = transaction.context.admin, metrics.first_proposals(transaction.connection)
    changes: list[Change | PolicyChange] = [*admin.autonomy.changes, *_by_policy(admin, first_asked)]
    return sorted(changes, key=lambda change: change.at)


def _by_policy(admin: Administration, first_asked: Mapping[Segment, datetime]) -> Iterator[PolicyChange]:
    accepted = {
        (each.policy_version, each.segment)
        for each in admin.autonomy.changes
        if isinstance(each, CategoryPromoted)
    }
    for before, after in pairwise(admin.policies):
        old, new = before.policy, after.policy
        in_use = {segment for segment, first in first_asked.items() if first < after.at}
        promoted = {
            Segment(each.reason, each.category.casefold(), each.currency)
            for each in (*old.promotions, *new.promotions)
        }
        for segment in sorted(in_use | promoted):
            was, becomes = level_of(old, segment), level_of(new, segment)
            if was != becomes and (after.policy_version, segment) not in accepted:
                yield PolicyChange(
                    at=after.at,
                    segment=segment,
                    kind=_kind(old, new, segment),
                    was=was,
                    becomes=becomes,
                    policy_version=after.policy_version,
                    by=after.by,
                )


def _kind(old: Policy, new: Policy, segment: Segment) -> Kind:
    if not _is_promoted(old, segment):
        return "changed by policy"
    return "promotion altered" if _is_promoted(new, segment) else "promotion dropped"


def _is_promoted(policy: Policy, segment: Segment) -> bool:
    """A promotion that has lapsed is still in the file, and no longer counts."""
    return level_of(policy, segment) != level_of(policy.model_copy(update={"promotions": ()}), segment)
