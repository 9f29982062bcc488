"""How the refunds are going, in total and by week, from one snapshot."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import takewhile
from typing import Any
from zoneinfo import ZoneInfo

from ledger.autonomy.metrics import queries
from ledger.autonomy.metrics.figures import (
    Accuracy,
    Baseline,
    Comparison,
    Cost,
    Figures,
    Metrics,
    Ratio,
    Wait,
)
from ledger.domain.common.errors import BadInput, NotFound
from ledger.finance import periods
from ledger.finance.periods import BEGINNING, END, Period
from ledger.store.connection import Connection
from ledger.store.store import Store

# A quiet Monday morning with no review is no news.
PROPOSALS_WITHOUT_REVIEW = 50

_Found = defaultdict[date | None, dict[str, Any]]


@dataclass(frozen=True)
class _Scope:
    connection: Connection
    zone: ZoneInfo
    period: Period
    category: str | None

    def rows(self, query: str, **more: object) -> list[tuple[Any, ...]]:
        values = {"zone": self.zone.key, "category": self.category, **self.period._asdict(), **more}
        return self.connection.execute(query.encode(), values, prepare=False).fetchall()


def measure(
    store: Store,
    since: str | None = None,
    until: str | None = None,
    category: str | None = None,
    baseline_since: str | None = None,
    baseline_until: str | None = None,
) -> Metrics:
    """Dates are days in the shop's time zone, and both ends are included."""
    if category and (baseline_since or baseline_until):
        raise BadInput("An order has no category, so a category has no baseline. Leave one of them out.")
    with store.snapshot() as transaction:
        zone = periods.zone_of(transaction.context.admin)
        scope = _Scope(transaction.connection, zone, periods.days(since, until, zone), category or None)
        human_only = periods.days(baseline_since, baseline_until, zone)
        if category and scope.rows(queries.KNOWN_CATEGORY) == [(False,)]:
            raise NotFound(f"Nothing was ever proposed in {category[:200]!r}. Write REASON/PRODUCT/CURRENCY.")
        # Compiling these one-off aggregates takes longer than running them.
        scope.connection.execute("SET LOCAL jit = off; SET LOCAL work_mem = '64MB'")
        found: _Found = defaultdict(dict)
        _add_proposals(scope, found)
        _add_results(scope, found)
        if not category:
            _add_orders(scope, found)
        baseline = None if category else _baseline(scope, human_only)
    total = Figures(**found.pop(None))
    weeks = {monday: Figures(**found[monday]) for monday in _mondays([week for week in found if week])}
    return Metrics(
        since=scope.period.start if since else None,
        until=scope.period.end if until else None,
        time_zone=zone.key,
        category=scope.category,
        warnings=tuple(_warnings(total, weeks, baseline)),
        total=total,
        baseline=baseline,
        weeks=weeks,
    )


def _add_proposals(scope: _Scope, found: _Found) -> None:
    decided = {week: counts for week, *counts in scope.rows(queries.DECISIONS)}
    turned_away = dict(scope.rows(queries.TURNED_AWAY))
    for week in decided.keys() | turned_away.keys():
        decisions, auto, review, chargebacks, complaints, paid, reversals = decided.get(week, [0] * 7)
        proposals = decisions + turned_away.get(week, 0)
        found[week].update(
            proposals=proposals,
            auto=Ratio.between(auto, proposals),
            escalation=Ratio.between(review, proposals),
            failed_validation=Ratio.between(proposals - auto - review, proposals),
            chargeback=Ratio.between(chargebacks, decisions),
            complaint=Ratio.between(complaints, decisions),
            reversal=Ratio.between(reversals, paid),
        )


def _add_results(scope: _Scope, found: _Found) -> None:
    for week, rate, audits, wrong, waiting in scope.rows(queries.AUDITS):
        found[week]["audited_accuracy"] = Accuracy(rate=rate, audits=audits, wrong=wrong, waiting=waiting)
    for week, contained, conversations in scope.rows(queries.CONVERSATIONS):
        found[week]["containment"] = Ratio.between(contained, conversations)
    for week, tier, refunds, (median, p90) in scope.rows(queries.WAITS):
        wait = Wait(refunds=refunds, median_seconds=median, p90_seconds=p90)
        found[week].setdefault("time_to_refund", {})[tier] = wait


def _add_orders(scope: _Scope, found: _Found) -> None:
    for week, customers, refunded, refunds in scope.rows(queries.CUSTOMERS):
        found[week]["customers_refunded"] = Ratio.between(refunded, customers)
        found[week]["refunds_per_customer"] = Ratio.between(refunds, customers)
    for week, currency, orders, refunded in scope.rows(queries.COSTS):
        found[week].setdefault("cost", {})[currency] = Cost.over(orders, int(refunded))


def _baseline(scope: _Scope, human_only: Period) -> Baseline | None:
    if human_only.end == END:
        # Ending at the first auto refund itself would take in the recent orders that it went on to refund.
        [(oldest,)] = scope.rows(queries.OLDEST_AUTO_REFUNDED)
        if oldest is None:
            return None
        human_only = human_only._replace(end=oldest)
    compared = scope.rows(
        queries.BEFORE_AND_AFTER, baseline_start=human_only.start, baseline_end=human_only.end
    )
    if not compared:
        return None
    [(auto_refunds,)] = replace(scope, period=human_only).rows(queries.AUTO_REFUNDS)
    return Baseline(
        since=None if human_only.start == BEGINNING else human_only.start,
        until=human_only.end,
        auto_refunds=auto_refunds,
        currencies={currency: _compare(*map(int, sums)) for currency, *sums in compared},
    )


def _compare(orders_before: int, refunded_before: int, orders: int, refunded: int) -> Comparison:
    return Comparison(
        human_only=Cost.over(orders_before, refunded_before),
        since_then=Cost.over(orders, refunded),
        change=refunded * orders_before / (refunded_before * orders) - 1 if refunded_before else None,
    )


def _mondays(seen: list[date]) -> list[date]:
    """With the empty weeks in between, so that a chart shows the gap."""
    if not seen:
        return []
    return [min(seen) + timedelta(days) for days in range(0, (max(seen) - min(seen)).days + 1, 7)]


def _warnings(total: Figures, weeks: dict[date, Figures], baseline: Baseline | None) -> Iterator[str]:
    unreviewed = list(takewhile(lambda monday: not weeks[monday].escalation.count, reversed(weeks)))
    proposals = sum(weeks[monday].proposals for monday in unreviewed)
    if total.escalation.rate == 0 or proposals >= PROPOSALS_WITHOUT_REVIEW:
        when = f" from the week of {unreviewed[-1]}" if total.escalation.count else ""
        yield (
            f"The escalation rate is zero{when}: of {proposals:,} proposed, none went to review. "
            "Check that the limits and risk checks still catch anything."
        )
    if total.auto.count and not total.audited_accuracy.audits:
        yield "None of these auto refunds has been audited, so their accuracy is unknown."
    if baseline and baseline.auto_refunds:
        yield f"The baseline is not human-only: auto refunds on its orders number {baseline.auto_refunds:,}."
