"""The part of the administration stream that says what has been audited, earned and lost."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from ledger.domain.common.values import Value
from ledger.domain.order_stream.events import Event, unknown_event
from ledger.domain.policy.rules import Level
from ledger.domain.requests.scoring import Model
from ledger.domain.requests.segments import Segment

Cause = Literal["chargeback", "complaint", "reversal", "disagreement", "drift", "staff"]
Mishap = Literal["reversal", "chargeback", "complaint"]
ProofSource = Literal["audits", "reviews", "shop", "category", "chargebacks", "second_looks"]
# A case that had several is counted under the first.
MISHAPS: tuple[Mishap, ...] = ("reversal", "chargeback", "complaint")


class Stratum(Value):
    """Each of the segment's `refunds` had this chance of being drawn."""

    segment: Segment
    refunds: int
    chance: float


class Watch(Value):
    """Why a category is audited above the shop's rate."""

    segment: Segment
    cause: Literal["volume", "disagreement"]
    detail: str


class Cap(Value):
    """What a category's usual trade allows it to pay automatically in one day."""

    segment: Segment
    amount: int


class AuditOpened(Event):
    """A random sample of automatic refunds is drawn for people to check.

    Covers the auto refunds from `since` until `at`. The seed is made afterwards, and fixes the sample.
    `rate` is the shop's audit rate, and `caps` hold until the next draw. Earlier releases recorded neither.
    `second_looks` are the refunds that are to be judged again.
    """

    since: datetime
    seed: str
    strata: tuple[Stratum, ...]
    rate: float | None = None
    watched: tuple[Watch, ...] = ()
    caps: tuple[Cap, ...] = ()
    second_looks: tuple[str, ...] = ()


class AutonomySuspended(Event):
    """Too many audits are overdue, so no refund is automatic until they are judged."""

    detail: str


class AutonomyResumed(Event):
    """The overdue audits have been judged."""


class Proof(Value):
    """What people made of some cases. The rules' accuracy on them is above `lower_bound`, but for `risk`."""

    source: ProofSource
    cases: int
    wrong: int
    unjudged: int  # counted among the wrong
    target: float
    risk: float
    lower_bound: float
    more_needed: int | None  # if all of them are right; None if that is out of reach
    # Among the wrong, those that nobody judged wrong, by what followed. Earlier releases did not record it.
    later: dict[Mishap, int] | None = None
    set_aside: int | None = None  # the other cases, if a bad month stands alone


class CategoryPromoted(Event):
    """An admin gave a category of refunds more autonomy, on the evidence in `proofs`."""

    segment: Segment
    was: Level
    becomes: Level
    proofs: tuple[Proof, ...]
    policy_version: int
    by: str


class CategoryDemoted(Event):
    """A category of refunds lost its autonomy, after an alarm or by a person's decision."""

    segment: Segment
    cause: Cause
    detail: str
    by: str | None = None


class CategoryReinstated(Event):
    """An admin gave a demoted category its autonomy back.

    With no proofs, it is an admin's own judgement.
    """

    segment: Segment
    proofs: tuple[Proof, ...]
    by: str


class ModelTrained(Event):
    """A new version of the classifier was trained.

    It learnt from cases proposed up to `trained_until`, so only later ones can vouch for it.
    """

    model_version: int
    model: Model
    cases: int
    trained_until: datetime


class Validation(Value):
    """How a model did on later cases inside a band. It clears scores below `threshold`."""

    threshold: float
    cases: int
    should_escalate: int
    missed: int
    cleared: int
    recall_bound: float
    accuracy_bound: float  # among the cleared
    segments: tuple[Segment, ...]


class ModelActivated(Event):
    """An admin let a version of the classifier affect decisions.

    `band` is the most that an order's refunds may reach, in each currency's minor units.
    """

    model_version: int
    band: dict[str, int]
    validation: Validation
    by: str

    def without(self, segment: Segment) -> "ModelActivated":
        left = tuple(each for each in self.validation.segments if each != segment)
        return self.model_copy(update={"validation": self.validation.model_copy(update={"segments": left})})


class ModelNarrowed(Event):
    """The active classifier may no longer clear refunds in one category, after that category's own alarm."""

    model_version: int
    segment: Segment
    detail: str


class ModelDeactivated(Event):
    """The classifier no longer affects decisions."""

    model_version: int
    detail: str
    by: str | None = None


Change = CategoryPromoted | CategoryDemoted | CategoryReinstated


class Drawn(NamedTuple):
    """What the shop's proof needs of a past draw."""

    since: datetime
    until: datetime
    least_chance: float


@dataclass(frozen=True)
class Autonomy:
    last_audit: AuditOpened | None = None
    draws: tuple[Drawn, ...] = ()
    suspended: AutonomySuspended | None = None
    changes: tuple[Change, ...] = ()
    demoted: dict[Segment, CategoryDemoted] = field(default_factory=dict)
    models: tuple[ModelTrained, ...] = ()  # a version's number is its index plus one
    active: ModelActivated | None = None
    # When each category was last demoted, or taken from a classifier.
    setbacks: dict[Segment, datetime] = field(default_factory=dict)

    @property
    def scorer(self) -> ModelTrained | None:
        """The active model or, in shadow, the latest."""
        if self.active:
            return self.models[self.active.model_version - 1]
        return self.models[-1] if self.models else None

    def times_of(self, kind: type[Change], segment: Segment) -> list[datetime]:
        return [each.at for each in self.changes if isinstance(each, kind) and each.segment == segment]


def evolve(state: Autonomy, event: Event) -> Autonomy:
    match event:
        case AuditOpened():
            least = min((stratum.chance for stratum in event.strata), default=1.0)
            return replace(state, last_audit=event, draws=(*state.draws, Drawn(event.since, event.at, least)))
        case AutonomySuspended():
            return replace(state, suspended=event)
        case AutonomyResumed():
            return replace(state, suspended=None)
        case CategoryPromoted():
            return replace(state, changes=(*state.changes, event))
        case CategoryDemoted():
            demoted = state.demoted | {event.segment: event}
            setbacks = state.setbacks | {event.segment: event.at}
            return replace(state, changes=(*state.changes, event), demoted=demoted, setbacks=setbacks)
        case CategoryReinstated():
            demoted = {segment: why for segment, why in state.demoted.items() if segment != event.segment}
            return replace(state, changes=(*state.changes, event), demoted=demoted)
        case ModelTrained():
            return replace(state, models=(*state.models, event))
        case ModelActivated():
            return replace(state, active=event)
        case ModelNarrowed():
            active = state.active.without(event.segment) if state.active else None
            return replace(state, active=active, setbacks=state.setbacks | {event.segment: event.at})
        case ModelDeactivated():
            return replace(state, active=None)
    raise unknown_event("the administration stream", event)
