"""Each category's last 13 weeks, in the shape that the alarms and the audit budget read."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ledger.autonomy.tally import speaks_for_the_rules
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import MISHAPS, CategoryReinstated

WEEKS = 13
LOOK_BACK = timedelta(weeks=WEEKS)
# For each, more is riskier.
TRAITS = (
    "share that is blocked",
    "age of the orders",
    "number of earlier auto refunds",
    "size of the requests",
)
Traits = tuple[int | None, ...]


@dataclass
class Week:
    """A customer counts once, or a talkative or unlucky one could demote a category for everybody."""

    customers: dict[str, Traits] = field(default_factory=dict)
    auto_refunds: int = 0
    audits: int = 0
    asked: int = 0  # the sum of the requests that the rules had nothing against
    troubled: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by cause


@dataclass
class History:
    """`weeks` go from the latest back to the oldest that had a request, and `judged` oldest first."""

    weeks: list[Week] = field(default_factory=list)
    judged: list[DecisionOutcome] = field(default_factory=list)

    def add(self, case: DecisionOutcome, weeks_ago: int) -> None:
        while len(self.weeks) <= weeks_ago:
            self.weeks.append(Week())
        week = self.weeks[weeks_ago]
        if case.customer_id not in week.customers:
            size = int(16 * math.log2(case.amount)) if case.amount else None  # in steps of about 4%
            traits = case.tier == "block", case.days_since_purchase, case.recent_auto_refunds, size
            week.customers[case.customer_id] = traits
        if not speaks_for_the_rules(case):
            return
        if "over_auto_limit" not in case.checks:
            week.asked += case.amount
        if case.agreed is not None:
            self.judged.append(case)
        if case.tier == "auto":
            week.auto_refunds += 1
            week.audits += case.agreed is not None
            if case.agreed is False:
                week.troubled["disagreement"].add(case.customer_id)
            if case.chargeback or case.complaint or case.reversal:
                for mishap in (mishap for mishap in MISHAPS if getattr(case, mishap)):
                    week.troubled[mishap].add(case.customer_id)


def by_category(
    admin: Administration, cases: Iterable[DecisionOutcome], now: datetime
) -> dict[Segment, History]:
    # What led to a demotion is not held against a category once it is back.
    fresh_start: dict[tuple[str, ...], datetime] = {
        change.segment: change.at
        for change in admin.autonomy.changes
        if isinstance(change, CategoryReinstated)
    }
    histories: defaultdict[tuple[str, ...], History] = defaultdict(History)
    for case in cases:
        # A plain tuple, because making a `Segment` of every case is slow.
        key, at = (case.reason, case.product, case.currency), case.proposed_at
        weeks_ago = (now - at).days // 7 if at < now else 0
        if weeks_ago < WEEKS and at >= fresh_start.get(key, at):
            histories[key].add(case, weeks_ago)
    return {Segment(*names): history for names, history in sorted(histories.items())}
