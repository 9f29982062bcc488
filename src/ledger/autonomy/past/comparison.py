"""What today's policy would have done, beside what people did."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from ledger.domain.order_stream.refund import Tier
from ledger.domain.past.restating import restate
from ledger.domain.past.stream import DecisionRehearsed, PastDecision
from ledger.store.queries import past_decisions
from ledger.store.store import Store
from ledger.store.unreadable import STRICT, Skipping

Did = Literal["approved", "paid_less", "rejected", "unknown"]
Difference = Literal["pays_rejected", "pays_more", "pays_charged_back", "blocks_approved"]


@dataclass
class Total:
    count: int = 0
    amounts: Counter[str] = field(default_factory=Counter)

    def add(self, amount: int, currency: str) -> None:
        self.count += 1
        self.amounts[currency] += amount


@dataclass
class TierTotals:
    """A request that fails several checks counts under each."""

    total: Total = field(default_factory=Total)
    why: defaultdict[str, Total] = field(default_factory=lambda: defaultdict(Total))
    people: dict[Did, Total] = field(default_factory=lambda: {did: Total() for did in get_args(Did)})


class Listed(NamedTuple):
    """`amount` is what is at stake: for a difference, the money by which the two differ."""

    decision_id: str
    order_id: str
    at: datetime
    kind: Difference | Literal["unknown"]
    amount: int
    currency: str
    reasons: tuple[str, ...]


@dataclass
class Comparison:
    tiers: dict[Tier, TierTotals] = field(default_factory=lambda: {t: TierTotals() for t in get_args(Tier)})
    differences: dict[Difference, Total] = field(
        default_factory=lambda: {kind: Total() for kind in get_args(Difference)}
    )
    differing: list[Listed] = field(default_factory=list)
    unanswered: list[Listed] = field(default_factory=list)

    @property
    def decisions(self) -> int:
        return sum(each.total.count for each in self.tiers.values())

    def add(self, decision: PastDecision, is_charged_back: bool) -> None:
        asked, did = decision.rehearsed, _did(decision)
        answer, currency = asked.answer, asked.order.currency
        tier = self.tiers[answer.tier]
        for total in (tier.total, tier.people[did], *(tier.why[code] for code in answer.reasons)):
            total.add(answer.amount, currency)
        place = (asked.decision_id, asked.order.order_id, asked.asked_at)
        if did == "unknown":
            self.unanswered.append(Listed(*place, "unknown", answer.amount, currency, answer.reasons))
        if difference := _difference(decision, did, is_charged_back):
            self.differences[difference[0]].add(difference[1], currency)
            self.differing.append(Listed(*place, *difference, currency, answer.reasons))


def compare(
    store: Store, is_wanted: Callable[[DecisionRehearsed], bool], skipping: Skipping = STRICT
) -> Comparison:
    comparison = Comparison()
    with store.snapshot() as transaction:
        admin = transaction.context.admin
        for past in past_decisions.every_order(transaction.connection, skipping):
            for key, decision in past.decisions.items():
                if is_wanted(decision.rehearsed):
                    is_charged_back = any(each.kind == "chargeback" for each in past.outcomes_of(key))
                    comparison.add(restate(decision, admin), is_charged_back)
    for listed in (comparison.differing, comparison.unanswered):
        listed.sort(key=lambda each: each.at)
    return comparison


def _did(decision: PastDecision) -> Did:
    person = decision.person
    if person is None:
        return "unknown"
    if person.choice == "rejected":
        return "rejected"
    return "approved" if person.would_pay(decision.rehearsed.answer.amount) else "paid_less"


def _difference(decision: PastDecision, did: Did, is_charged_back: bool) -> tuple[Difference, int] | None:
    """A review differs from nobody, since a person would have decided it too."""
    answer, paid = decision.rehearsed.answer, decision.person.paid if decision.person else None
    if answer.tier == "block" and did in ("approved", "paid_less"):
        return "blocks_approved", answer.amount if paid is None else paid
    if answer.tier != "auto":
        return None
    if did == "rejected":
        return "pays_rejected", answer.amount
    if did == "paid_less":
        return "pays_more", answer.amount - (paid or 0)
    return ("pays_charged_back", answer.amount) if is_charged_back else None
