"""What a day's draw decides: the shop's audit rate, whom to watch closer, and what each may spend."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ledger.autonomy import volume
from ledger.autonomy.evidence import Assessment
from ledger.autonomy.histories import History
from ledger.autonomy.rejections import worst_runs
from ledger.autonomy.weighted_bound import AUDIT_RATES
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.policy.rules import Audit, Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import Cap, Stratum, Watch

CLOSER_AUDITS_A_DAY = 8
SECOND_LOOKS_A_DAY = 2
FIRST_SECOND_LOOKS = 60
# Recent, so that a second look is never overdue when it is drawn.
SECOND_LOOKS_COVER = timedelta(days=7)
_SUSPICION = "A person has just refused one of its refunds, or judged one wrong."


@dataclass(frozen=True)
class Plan:
    rate: float
    recent_auto_refunds: int  # in two weeks
    watched: tuple[Watch, ...]
    caps: tuple[Cap, ...]


def plan(
    policy: Policy, rate: float, histories: Mapping[Segment, History], sold: Sequence[int], now: datetime
) -> Plan:
    growth, watched = volume.sales_growth(sold, 1), []
    runs = worst_runs(histories, now, float(1 - policy.autonomy.accuracy))
    for segment, history in histories.items():
        if detail := volume.rise(history.weeks, sold):
            watched.append(Watch(segment=segment, cause="volume", detail=detail))
        elif runs[segment].is_suspicious:
            watched.append(Watch(segment=segment, cause="disagreement", detail=_SUSPICION))
    recent = sum(week.auto_refunds for history in histories.values() for week in history.weeks[:2])
    return Plan(rate, recent, tuple(watched), tuple(_caps(policy, histories, growth)))


def stratify(policy: Policy, plan: Plan, counts: Mapping[Segment, int]) -> tuple[Stratum, ...]:
    rules, watched, strata = policy.audit, {watch.segment for watch in plan.watched}, []
    least = rules.minimum / max(plan.recent_auto_refunds, sum(counts.values()), 1)
    for segment, refunds in sorted(counts.items()):
        level = level_of(policy, segment)
        is_light = level is not None and level.position == "autonomous"
        written = float(rules.autonomous if is_light else rules.hotl)
        chance = max(least, max(plan.rate, written) if is_light else _closely(plan.rate, rules))
        if segment in watched:
            chance = max(chance, CLOSER_AUDITS_A_DAY / refunds)
        strata.append(Stratum(segment=segment, refunds=refunds, chance=min(chance, 1.0) if written else 0.0))
    return tuple(strata)


def _closely(rate: float, rules: Audit) -> float:
    """A step of the rate behind. A shop that asks for more than the default gets what it asks for."""
    if rules.hotl > Audit().hotl:
        return float(rules.hotl)
    return max(rate, min(2 * rate, AUDIT_RATES[0], float(rules.hotl)))


def is_drawn(seed: str, refund_id: str, chance: float) -> bool:
    """Anyone can check a sample from the recorded seed, and nobody could have known it beforehand."""
    return _lot(seed, refund_id) < chance


def second_looks(
    seed: str, assessment: Assessment, cases: Iterable[DecisionOutcome], now: datetime
) -> list[DecisionOutcome]:
    """Drawn from refusals too, or being asked would tell the second person what the first had said."""
    is_settled = (
        assessment.second_looks_drawn >= FIRST_SECOND_LOOKS and assessment.second_looks.more_needed == 0
    )
    wanted = int(is_drawn(seed, "second looks", 1 / 7)) if is_settled else SECOND_LOOKS_A_DAY
    judged = (
        case
        for case in cases
        if case.agreed is not None and not case.second_look and case.proposed_at > now - SECOND_LOOKS_COVER
    )
    return sorted(judged, key=lambda case: _lot(seed, f"again {case.refund_id}"))[:wanted]


def _lot(seed: str, name: str) -> float:
    return int.from_bytes(hashlib.sha256(f"{seed}:{name}".encode()).digest()) / 2**256


def _caps(policy: Policy, histories: Mapping[Segment, History], growth: float) -> Iterator[Cap]:
    """None until there is a month to go by. The latest week is left out, or a wave would raise its cap."""
    reference = volume.MIN_REFERENCE_WEEKS
    if not any(len(history.weeks) > reference for history in histories.values()):
        return
    for segment, history in histories.items():
        weeks = history.weeks[1 : reference + 1]
        usual = sum(week.asked for week in weeks) / (7 * len(weeks)) if weeks else 0
        yield Cap(segment=segment, amount=int(usual * growth * float(policy.autonomy.max_growth)))
