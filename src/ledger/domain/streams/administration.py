"""The one stream for the whole ledger: policy versions, keys, the pause, closed months and autonomy."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, get_args

from ledger.domain.common.errors import InvariantBroken, NotFound, Refused
from ledger.domain.common.values import Value
from ledger.domain.order_stream.events import Event
from ledger.domain.orders.provider import MANUAL, NO_TRAITS, Traits
from ledger.domain.policy.rules import Policy, ReviewerRole
from ledger.domain.streams import autonomy
from ledger.domain.streams.autonomy import Autonomy

# A host is the shop's own application. Its key signs sessions, and never a review.
# A console's key signs on behalf of a reviewer who has signed in, and never in its own name.
# A reader and a warehouse are hosts with limited keys.
Role = Literal[ReviewerRole, "host", "console", "reader", "warehouse"]

# To `act` is all that has no permission of its own, so whatever is added later is closed to limited keys.
Permission = Literal["act", "read", "find_returns", "receive_returns"]
_PERMISSIONS: dict[Role, set[Permission]] = {
    "host": {"act", "read", "find_returns"},
    "reader": {"read", "find_returns"},
    "warehouse": {"find_returns", "receive_returns"},
}


class LedgerOpened(Event):
    """The ledger was created, with the id from which its refunds' ids derive."""

    ledger_id: str


class PolicyPublished(Event):
    """A new version of the policy took effect. `source` is its TOML text.

    `by` is the admin who published it in the console.
    """

    policy_version: int
    policy: Policy
    source: str
    by: str | None = None


class KeyRegistered(Event):
    """A person, the shop's application or a console was given a signing key and a role."""

    name: str
    role: Role
    public_key: str


class KeyRevoked(Event):
    """A signing key is no longer accepted."""

    name: str


class PayoutsPaused(Event):
    """Payouts were stopped, by a person or for recovery from a backup."""

    recovering: bool = False
    by: str | None = None


class RecoveryFinished(Event):
    """The providers were read again after a restore from a backup.

    `unread` is what the operator chose to go on without.
    """

    unread: tuple[str, ...] = ()


class PayoutsResumed(Event):
    """Payouts may be sent again."""

    by: str | None = None


class Figures(Value):
    """What was owed to customers, and what moved it. `approved` is net of cancellations and cuts."""

    opening: int
    approved: int
    paid: int
    reversed: int
    closing: int


class ProviderFigures(Value):
    """What left one provider: `ours + made_elsewhere - came_back + disputes = total`."""

    provider: str
    currency: str
    ours: int
    made_elsewhere: int
    came_back: int
    disputes: int
    total: int


class ListedFigures(Value):
    """Refunds that the shop lists and no provider confirms. One `in_doubt` may be a copy, or unpaid."""

    currency: str
    proved: int
    in_doubt: int


class MonthClosed(Event):
    """Finance closed a month, which fixes its figures.

    `providers` is None if the release that closed the month booked only the ledger's own refunds.
    """

    month: str
    starts_at: datetime
    ends_at: datetime
    policy_version: int
    figures: dict[str, Figures]
    providers: tuple[ProviderFigures, ...] | None = None
    listed: tuple[ListedFigures, ...] = ()
    digest: str


@dataclass(frozen=True)
class Signer:
    name: str
    role: Role
    public_key: str
    revoked: bool = False

    @property
    def is_person(self) -> bool:
        return self.role in get_args(ReviewerRole)

    @property
    def is_application(self) -> bool:
        return self.role in _PERMISSIONS

    def may(self, permission: Permission) -> bool:
        """What an application's key allows. A person's has none of these."""
        return permission in _PERMISSIONS.get(self.role, ())

    @property
    def is_senior(self) -> bool:
        return self.role in ("senior", "admin")


@dataclass(frozen=True)
class Administration:
    ledger_id: str
    policies: tuple[PolicyPublished, ...] = ()  # a version's number is its index
    signers: dict[str, Signer] = field(default_factory=dict)
    closings: dict[str, MonthClosed] = field(default_factory=dict)  # oldest first
    paused: bool = False
    recovering: bool = False
    autonomy: Autonomy = field(default_factory=Autonomy)

    @property
    def policy(self) -> Policy:
        return self.policies[-1].policy

    @property
    def policy_version(self) -> int:
        return len(self.policies) - 1


@dataclass(frozen=True)
class Context:
    """What every rule knows besides the order. `providers` are those that a worker can pay through.

    `luck`, from 0 to 1, picks which cleared cases are reviewed all the same. At 0, every one is.
    `order_unconfirmed` says that the shop's order source was just asked, and did not give the order.
    `traits` are what each provider states about itself, whether or not it is connected.
    """

    admin: Administration
    now: datetime
    providers: frozenset[str] = frozenset()
    review_draw: float = 0.0
    order_unconfirmed: bool = False
    traits: Mapping[str, Traits] = field(default_factory=dict)

    @property
    def policy(self) -> Policy:
        return self.admin.policy

    def policy_at(self, version: int) -> Policy:
        return self.admin.policies[version].policy

    def traits_of(self, provider: str) -> Traits:
        return self.traits.get(provider, NO_TRAITS)

    def payer_for(self, method: str, taken_by: str) -> str:
        """Who pays by this method, against a payment that `taken_by` took."""
        is_able = method == taken_by or not self.traits_of(method).own_payments_only
        return method if is_able and method in self.providers else MANUAL


def evolve(state: Administration | None, event: Event) -> Administration:
    if isinstance(event, LedgerOpened):
        return Administration(event.ledger_id)
    if state is None:
        raise InvariantBroken(f"the administration stream starts with {type(event).__name__}")
    match event:
        case PolicyPublished():
            return replace(state, policies=(*state.policies, event))
        case KeyRegistered(name=name):
            return replace(state, signers=state.signers | {name: Signer(name, event.role, event.public_key)})
        case KeyRevoked(name=name):
            return replace(state, signers=state.signers | {name: replace(state.signers[name], revoked=True)})
        case MonthClosed():
            return replace(state, closings=state.closings | {event.month: event})
        case PayoutsPaused():
            return replace(state, paused=True, recovering=event.recovering)
        case RecoveryFinished():
            return replace(state, recovering=False)
        case PayoutsResumed():
            return replace(state, paused=False)
    return replace(state, autonomy=autonomy.evolve(state.autonomy, event))


def require_admin(state: Administration, name: str) -> None:
    signer = state.signers.get(name)
    if signer is None or signer.revoked or signer.role != "admin":
        raise Refused("role_insufficient", f"Only an admin may do this, and {name} is not one.")


def require_in_force(state: Administration, version: int) -> None:
    """A draft of an earlier version would silently undo whatever was published after it."""
    if version != state.policy_version:
        raise Refused(
            "policy_changed",
            f"The policy has changed since this draft began: version {state.policy_version} is in force.",
        )


def publish(
    state: Administration,
    policy: Policy,
    source: str,
    now: datetime,
    by: str | None = None,
    replacing: int | None = None,
) -> list[Event]:
    if by is not None:
        require_admin(state, by)
    if replacing is not None:
        require_in_force(state, replacing)
    # Version 0 is the built-in policy. Publishing even the same rules makes them the shop's own.
    if state.policy_version > 0 and policy == state.policy:
        return []
    return [PolicyPublished(at=now, policy_version=len(state.policies), policy=policy, source=source, by=by)]


def register(state: Administration, name: str, role: Role, public_key: str, now: datetime) -> list[Event]:
    if name in state.signers and not state.signers[name].revoked:
        raise Refused("name_taken", f"{name} already has a key. Revoke it first to replace it.")
    if any(signer.public_key == public_key for signer in state.signers.values()):
        raise Refused("key_taken", "That key has been registered before. Make a new one.")
    return [KeyRegistered(at=now, name=name, role=role, public_key=public_key)]


def revoke(state: Administration, name: str, now: datetime) -> list[Event]:
    if name not in state.signers:
        raise NotFound(f"Nobody is registered as {name!r}.")
    return [] if state.signers[name].revoked else [KeyRevoked(at=now, name=name)]


def pause(state: Administration, now: datetime, by: str | None = None) -> list[Event]:
    return [] if state.paused else [PayoutsPaused(at=now, by=by)]


def resume(state: Administration, now: datetime, by: str | None = None) -> list[Event]:
    if state.recovering:
        raise Refused("recovering", "The provider has not been read since the restore. Run `recover` again.")
    return [PayoutsResumed(at=now, by=by)] if state.paused else []
