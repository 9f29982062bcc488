"""How the refunds are going, in total and by week, from one snapshot."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from itertools import takewhile
from typing import Any

from ledger.autonomy.metrics.figures import (
    Accuracy,
    Baseline,
    Comparison,
    Cost,
    Figures,
    Metrics,
    Overview,
    Ratio,
    Report,
    Trends,
    Wait,
)
from ledger.autonomy.metrics.refunded import refunds_and_work
from ledger.autonomy.tally import BUDGETS
from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import MISHAPS
from ledger.finance import periods
from ledger.finance.periods import BEGINNING, END, Period
from ledger.store.queries import metrics
from ledger.store.queries.metrics import OverBudget, Scope
from ledger.store.store import Store

# A quiet Monday morning with no review is no news.
PROPOSALS_WITHOUT_REVIEW = 50
# An assumption, which every figure in hours states. The ledger cannot see how long people take.
MINUTES_PER_REFUND = 5
MAX_MINUTES_PER_REFUND = 600

_Found = defaultdict[date | None, dict[str, Any]]


def measure(
    store: Store,
    since: str | None = None,
    until: str | None = None,
    category: str | None = None,
    baseline_since: str | None = None,
    baseline_until: str | None = None,
    minutes_per_refund: int = MINUTES_PER_REFUND,
) -> Metrics:
    """Dates are days in the shop's time zone, and both ends are included."""
    if category and (baseline_since or baseline_until):
        raise BadInput("An order has no category, so a category has no baseline. Leave one of them out.")
    with _measuring(store, since, until, category) as (scope, admin):
        human_only = periods.days(baseline_since, baseline_until, scope.zone)
        return Metrics(**dict(_overview(scope, admin, minutes_per_refund)) | dict(_trends(scope, human_only)))


def overview(store: Store, since: str, until: str, category: str, minutes_per_refund: int) -> Overview:
    """The part of `measure` that is quick, because it needs no order and no other period."""
    with _measuring(store, since, until, category) as (scope, admin):
        return _overview(scope, admin, minutes_per_refund)


def trends(store: Store, since: str, until: str, category: str) -> Trends:
    with _measuring(store, since, until, category) as (scope, _):
        return _trends(scope, Period())


def over_budget(store: Store) -> list[OverBudget]:
    with store.connection() as connection:
        return metrics.over_budget(connection, store.clock(), BUDGETS)


@contextmanager
def _measuring(
    store: Store, since: str | None, until: str | None, category: str | None
) -> Iterator[tuple[Scope, Administration]]:
    with store.snapshot() as transaction:
        admin = transaction.context.admin
        zone = periods.zone_of(admin)
        scope = Scope(transaction.connection, zone, *periods.days(since, until, zone), category or None)
        if category and ("\0" in category or not metrics.category_is_known(scope)):
            raise NotFound(f"Nothing was ever proposed in {category[:200]!r}. Write REASON/PRODUCT/CURRENCY.")
        metrics.tune_for_aggregates(transaction.connection)
        yield scope, admin


def _report(scope: Scope) -> Report:
    return Report(
        since=None if scope.start == BEGINNING else scope.start,
        until=None if scope.end == END else scope.end,
        time_zone=scope.zone.key,
        category=scope.category,
    )


def _overview(scope: Scope, admin: Administration, minutes_per_refund: int) -> Overview:
    if not 1 <= minutes_per_refund <= MAX_MINUTES_PER_REFUND:
        raise BadInput(f"Give the minutes for a refund as a whole number from 1 to {MAX_MINUTES_PER_REFUND}.")
    refunded, work_saved = refunds_and_work(scope, admin, minutes_per_refund)
    accuracy = _accuracy_by_week(scope)[None]
    return Overview(
        **dict(_report(scope)), refunded=refunded, work_saved=work_saved, audited_accuracy=accuracy
    )


def _trends(scope: Scope, human_only: Period) -> Trends:
    found: _Found = defaultdict(dict)
    _add_proposals(scope, found)
    _add_results(scope, found)
    if not scope.category:
        _add_orders(scope, found)
    baseline = None if scope.category else _baseline(scope, human_only)
    total = Figures(**found.pop(None))
    weeks = {monday: Figures(**found[monday]) for monday in _mondays([week for week in found if week])}
    warnings = tuple(_warnings(total, weeks, baseline))
    return Trends(**dict(_report(scope)), warnings=warnings, total=total, baseline=baseline, weeks=weeks)


def _add_proposals(scope: Scope, found: _Found) -> None:
    decided = {week: counts for week, *counts in metrics.decisions_by_week(scope)}
    turned_away = dict(metrics.turned_away_by_week(scope))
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


def _add_results(scope: Scope, found: _Found) -> None:
    for week, accuracy in _accuracy_by_week(scope).items():
        found[week]["audited_accuracy"] = accuracy
    for week, contained, conversations in metrics.conversations_by_week(scope):
        found[week]["containment"] = Ratio.between(contained, conversations)
    for week, tier, refunds, (median, p90) in metrics.waits_by_week(scope):
        wait = Wait(refunds=refunds, median_seconds=median, p90_seconds=p90)
        found[week].setdefault("time_to_refund", {})[tier] = wait


def _accuracy_by_week(scope: Scope) -> dict[date | None, Accuracy]:
    found = {}
    for week, rate, audits, wrong, waiting, *mishaps in metrics.audits_by_week(scope):
        later = {kind: count for kind, count in zip(MISHAPS, mishaps, strict=True) if count}
        found[week] = Accuracy(rate=rate, audits=audits, wrong=wrong, waiting=waiting, later=later)
    return found


def _add_orders(scope: Scope, found: _Found) -> None:
    for week, customers, refunded, refunds in metrics.customers_by_week(scope):
        found[week]["customers_refunded"] = Ratio.between(refunded, customers)
        found[week]["refunds_per_customer"] = Ratio.between(refunds, customers)
    for week, currency, orders, refunded in metrics.costs_by_week(scope):
        found[week].setdefault("cost", {})[currency] = Cost.over(orders, int(refunded))


def _baseline(scope: Scope, human_only: Period) -> Baseline | None:
    if human_only.end == END:
        # Ending at the first auto refund itself would take in the recent orders that it went on to refund.
        oldest = metrics.oldest_auto_refunded_order(scope)
        if oldest is None:
            return None
        human_only = human_only._replace(end=oldest)
    compared = metrics.costs_before_and_after(scope, human_only.start, human_only.end)
    if not compared:
        return None
    auto_refunds = metrics.count_auto_refunds(replace(scope, start=human_only.start, end=human_only.end))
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
        yield "None of these automatic refunds has been audited, so their accuracy is unknown."
    if baseline and baseline.auto_refunds:
        yield f"The baseline is not human-only: {baseline.auto_refunds:,} of its refunds had no review."
