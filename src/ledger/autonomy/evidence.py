"""Each category's next steps, and whether the shop's pooled evidence and its own are enough to take them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from ledger.autonomy.safeguards import Chargebacks, SecondLooks
from ledger.autonomy.shop_proof import ShopProof, ShopTally
from ledger.autonomy.tally import CategoryTally, Tally, speaks_for_the_rules
from ledger.domain.common.money import to_decimal, to_minor
from ledger.domain.decisions.autonomy_levels import ceiling, level_of
from ledger.domain.policy.rules import Level
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import MIXED, Segment
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import CategoryDemoted, Proof

Step = Literal["restore", "position", "limit"]

# Of a category's own cases, this many must be right in the range that a higher limit would open.
OWN_CASES_ABOVE_THE_LIMIT = 3


@dataclass(frozen=True)
class Recommendation:
    """A step that a category could take. It is recommended only when it `is_ready`."""

    segment: Segment
    step: Step
    was: Level
    becomes: Level
    proofs: tuple[Proof, ...]
    too_young: int  # cases that will count once their outcomes have had time to show

    @property
    def is_ready(self) -> bool:
        return self.more_needed == 0

    @property
    def more_needed(self) -> int | None:
        """One case can count in several proofs, so this is the most that any of them lacks."""
        needs = [proof.more_needed for proof in self.proofs]
        return None if None in needs else max(filter(None, needs), default=0)


@dataclass(frozen=True)
class Assessment:
    shop: ShopProof
    chargebacks: Proof
    second_looks: Proof
    second_looks_drawn: int
    steps: list[Recommendation]

    @property
    def ready(self) -> list[Recommendation]:
        """One for each category, and a higher limit before a lighter audit."""
        return list({step.segment: step for step in self.steps if step.is_ready}.values())


class _Pool(NamedTuple):
    """The reviews that speak for a step: of a reason, of a range of amounts, or of a demoted category."""

    reason: str | None
    product: str | None
    currency: str
    above: int
    up_to: int


class _Dossier:
    """One category: where it stands, the pool that speaks for its next step, and its own cases."""

    def __init__(self, admin: Administration, segment: Segment, level: Level, now: datetime) -> None:
        policy, (reason, product, currency) = admin.policy, segment
        self.level, self.limit = level, to_minor(level.auto, currency)
        self.demotions = admin.autonomy.times_of(CategoryDemoted, segment)
        self.is_demoted = segment in admin.autonomy.demoted
        self.is_automatic = level.position != "hitl" and not self.is_demoted
        if self.is_automatic:
            next_limit = min(int(self.limit * policy.autonomy.step), ceiling(policy, currency))
            self.pool = _Pool(None, None, currency, self.limit, max(next_limit, self.limit))
        else:
            self.pool = _Pool(reason, product if self.is_demoted else None, currency, -1, self.limit)
        self.own = CategoryTally(policy, now)
        self.right_above: set[str] = set()

    def add(self, case: DecisionOutcome) -> None:
        if case.chance and case.cumulative <= self.pool.up_to:
            self.own.add(case)
            if case.cumulative > self.limit and case.agreed and not case.went_wrong:
                self.right_above.add(case.customer_id)


class Evidence:
    """Takes every eligible case, oldest first. `known` are the categories that they can be of."""

    def __init__(
        self, admin: Administration, now: datetime, mature_days: int, known: Collection[Segment]
    ) -> None:
        self._admin = admin
        self._shop = ShopTally(admin, now, mature_days)
        self._chargebacks = Chargebacks(admin.policy, now, mature_days)
        self._second_looks = SecondLooks(admin.policy, now)
        self._dossiers = {
            segment: _Dossier(admin, segment, level, now)
            for segment in sorted(known)
            if (level := level_of(admin.policy, segment)) and level.position != "assisted"
        }
        pools = (each.pool for each in self._dossiers.values() if each.pool.above < each.pool.up_to)
        self._pools = {pool: Tally(now, mature_days) for pool in pools}

    def add(self, case: DecisionOutcome) -> None:
        if case.second_look:
            self._second_looks.add(case)
        dossier = self._dossiers.get(case.segment)
        # What led to a demotion is held neither against the category once it is back, nor against the shop.
        if dossier is None or (dossier.demotions and case.proposed_at < dossier.demotions[-1]):
            return
        if not speaks_for_the_rules(case):
            return
        dossier.add(case)
        if not dossier.is_demoted:
            self._chargebacks.add(case)
        if dossier.is_automatic and (case.tier == "auto" or case.cumulative <= dossier.limit):
            self._shop.add(case)
        elif case.chance == 1 and dossier.pool.above < case.cumulative <= dossier.pool.up_to:
            self._pools[dossier.pool].add(case)
        if case.tier == "review" and dossier.is_automatic and case.cumulative <= dossier.limit:
            self._add_to_pools_it_has_left(case)

    def _add_to_pools_it_has_left(self, case: DecisionOutcome) -> None:
        """A category that took a step leaves its reviews behind, for those that have yet to take it."""
        for pool, tally in self._pools.items():
            is_alike = pool.reason in (None, case.reason) and pool.currency == case.currency
            if is_alike and pool.product is None and pool.above < case.cumulative <= pool.up_to:
                tally.add(case)

    def assess(self) -> Assessment:
        shop, chargebacks, second = self._shop.result(), self._chargebacks.proof(), self._second_looks.proof()
        pooled = {pool: self._pooled(pool, tally) for pool, tally in self._pools.items()}
        steps = [
            step
            for segment, dossier in self._dossiers.items()
            for step in self._steps(segment, dossier, shop, pooled.get(dossier.pool), (chargebacks, second))
        ]
        return Assessment(shop, chargebacks, second, self._second_looks.drawn, steps)

    def _pooled(self, pool: _Pool, tally: Tally) -> Proof:
        rules = self._admin.policy.autonomy
        risk = float(1 - rules.confidence) / len(self._pools)
        if pool.reason and pool.product:
            # Evidence starts afresh after a demotion. The attempts get 1/2, 1/6, 1/12… of the risk.
            attempt = len(self._dossiers[Segment(pool.reason, pool.product, pool.currency)].demotions)
            risk /= attempt * (attempt + 1)
        return tally.proof("reviews", float(rules.accuracy), risk, rules)

    def _steps(
        self,
        segment: Segment,
        dossier: _Dossier,
        shop: ShopProof,
        pooled: Proof | None,
        safeguards: tuple[Proof, Proof],
    ) -> Iterator[Recommendation]:
        level, own = dossier.level, dossier.own.own_proof()
        young = self._pools[dossier.pool].too_young if pooled else 0

        def step(name: Step, changes: dict[str, object], too_young: int, *proofs: Proof) -> Recommendation:
            return Recommendation(segment, name, level, level.model_copy(update=changes), proofs, too_young)

        if pooled and dossier.is_demoted:
            yield step("restore", {}, young, pooled, safeguards[1])
        if dossier.is_demoted or segment.product == MIXED:
            return  # A mixed one goes as far as the least trusted of its products.
        if level.position == "hotl":
            yield step("position", {"position": "autonomous"}, shop.too_young, shop.proof, own, *safeguards)
        if pooled is None:
            return
        # A shop that has paid next to nothing by itself has no record that could be bad.
        shared: tuple[Proof, ...] = (pooled,)
        if self._shop.cases >= max(1, pooled.cases + young):
            shared, young = (shop.proof, pooled), young + shop.too_young
        if level.position == "hitl":
            yield step("position", {"position": "hotl"}, young, *shared, own, *safeguards)
        else:
            lacking = OWN_CASES_ABOVE_THE_LIMIT - len(dossier.right_above)
            if own.more_needed is not None and lacking > own.more_needed:
                own = own.model_copy(update={"more_needed": lacking})
            higher = to_decimal(dossier.pool.up_to, segment.currency)
            yield step("limit", {"auto": higher}, young, *shared, own, *safeguards)


def assess(
    admin: Administration,
    cases: Iterable[DecisionOutcome],
    now: datetime,
    mature_days: int,
    known: Collection[Segment],
) -> Assessment:
    evidence = Evidence(admin, now, mature_days, known)
    for case in cases:
        evidence.add(case)
    return evidence.assess()
