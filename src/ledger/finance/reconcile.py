"""Reconciles one account for a period, and turns the differences into exceptions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from ledger.finance.matching import Finding, kinds, match
from ledger.finance.periods import Period
from ledger.finance.statement import Line
from ledger.services import Ledger
from ledger.store.queries import transfers

# A bank can send a refund back for 30 days.
LOOK_BACK = timedelta(days=31)
# A wrong file would otherwise bury finance. Running it again raises the next ones.
MAX_RAISED = 1_000


class Source(NamedTuple):
    """Whose statement it is. `title` is what people call the provider."""

    provider: str
    title: str
    account: str
    from_api: bool


@dataclass(frozen=True)
class Reconciliation:
    period: Period
    findings: list[Finding]
    providers: Sequence[str]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(finding.kind for finding in self.findings)
        return {kind: found[kind] for kind in kinds(self.providers)}

    @property
    def differences(self) -> list[Finding]:
        """Timing puts itself right in the next period, so it needs nobody."""
        return [finding for finding in self.findings if finding.kind not in ("matched", "timing")]


def reconcile(ledger: Ledger, lines: Sequence[Line], period: Period, source: Source) -> Reconciliation:
    ids = [key for line in lines for key in (line.reference, line.transaction) if key]
    with ledger.store.connection() as connection:
        known = transfers.to_reconcile(
            connection, source.provider, source.account, period.start - LOOK_BACK, period.end, ids
        )
    traits, now = ledger.store.traits_of(source.provider), ledger.store.clock()
    findings = match(lines, known, period, now, source.from_api, source.title, traits.statement_lag)
    if not traits.global_ids:
        # An exception is raised once for what it is about, and two providers may each have a refund 1.
        findings = [each._replace(about=f"{source.provider}:{each.about}") for each in findings]
    return Reconciliation(period, findings, [source.provider])


def raise_exceptions(ledger: Ledger, differences: Sequence[Finding]) -> int:
    """Returns how many were new. A difference is raised once, however often it is found."""
    raised = 0
    for finding in differences:
        about = " ".join(filter(None, (finding.about, finding.status)))
        raised += ledger.exceptions.raise_once(finding.order_id, finding.kind, about, finding.detail)
        if raised == MAX_RAISED:
            break
    return raised
