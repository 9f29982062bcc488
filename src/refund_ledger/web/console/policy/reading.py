"""The policy in the shop's words, and its versions."""

from typing import NamedTuple

from fastapi import APIRouter, Response

from ledger.domain.common.errors import NotFound
from ledger.domain.streams.administration import Administration, PolicyPublished
from ledger.domain.streams.autonomy import CategoryPromoted
from refund_ledger.presentation.policy_changes import Difference, differences, promotion_warnings
from refund_ledger.presentation.policy_outline import outline
from refund_ledger.web.console.visit import Visiting

router = APIRouter(prefix="/policy")

VERSIONS_SHOWN = 10


class Version(NamedTuple):
    published: PolicyPublished
    origin: str
    changes: list[Difference]
    losses: list[str]


@router.get("")
def show_policy(visit: Visiting, version: int | None = None) -> Response:
    admin = visit.ledger.admin.state()
    number = admin.policy_version if version is None else version
    if not 0 <= number <= admin.policy_version:
        raise NotFound(f"The policy has no such version. The latest is version {admin.policy_version}.")
    newest = min(admin.policy_version, number + VERSIONS_SHOWN // 2)
    listed = {each: describe_version(admin, each) for each in range(newest, -1, -1)[:VERSIONS_SHOWN]}
    return visit.page(
        "policy.html",
        queue="policy",
        shown=listed[number],
        sections=outline(admin.policies[number].policy),
        versions=listed,
        in_force=admin.policy_version,
    )


def describe_version(admin: Administration, number: int) -> Version:
    published = admin.policies[number]
    if number == 0:
        return Version(published, "built in", [], [])
    old, new = admin.policies[number - 1].policy, published.policy
    return Version(published, _origin(admin, published), differences(old, new), promotion_warnings(old, new))


def _origin(admin: Administration, published: PolicyPublished) -> str:
    for change in admin.autonomy.changes:
        if isinstance(change, CategoryPromoted) and change.policy_version == published.policy_version:
            return f"by {change.by}, who accepted a promotion"
    return f"by {published.by}" if published.by else "by an operator, outside the console"
