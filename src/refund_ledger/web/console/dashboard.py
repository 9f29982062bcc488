"""How the refunds are going: the figures, and their weekly charts."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from fastapi import APIRouter, Response

from ledger.autonomy.metrics import words
from ledger.autonomy.metrics.figures import Metrics
from ledger.autonomy.metrics.measuring import measure
from ledger.domain.common.money import show
from ledger.domain.common.values import Label
from ledger.domain.policy.rules import Policy
from ledger.finance.periods import zone_of
from refund_ledger.web.console.autonomy import autonomy_facts
from refund_ledger.web.console.charts import Chart, Values
from refund_ledger.web.console.visit import Visiting

router = APIRouter()

WEEKS_SHOWN = 26


@router.get("/dashboard")
def show_dashboard(
    visit: Visiting, since: Label | None = None, until: Label = "", category: Label = ""
) -> Response:
    ledger, admin = visit.ledger, visit.ledger.admin.state()
    if since is None and not until:
        today = ledger.store.clock().astimezone(zone_of(admin)).date()
        since = str(today - timedelta(days=today.weekday(), weeks=WEEKS_SHOWN - 1))
    metrics = measure(ledger.store, since, until, category)
    return visit.page(
        "dashboard.html",
        queue="dashboard",
        wanted={"since": since or "", "until": until, "category": category},
        metrics=metrics,
        headlines=words.headlines(metrics.total),
        caveat=words.baseline_caveat(metrics),
        tiers=words.TIERS,
        charts=list(_charts(metrics, admin.policy)),
        **autonomy_facts(ledger),
    )


def _charts(metrics: Metrics, policy: Policy) -> Iterator[Chart]:
    mondays, weeks = list(metrics.weeks), metrics.weeks.values()

    def rates(figure: str) -> Values:
        return [getattr(week, figure).rate for week in weeks]

    shares = partial(Chart, weeks=mondays, write=lambda rate: words.percent(rate).replace(".0%", "%"), most=1)
    tiers = {
        "Automatic": rates("auto"),
        "Escalated": rates("escalation"),
        "Failed": rates("failed_validation"),
    }
    yield shares("Where proposals went", "Share of proposals", series=tiers)
    yield shares(
        "Audited accuracy",
        "Share of auto refunds that were right",
        series={"Accuracy": rates("audited_accuracy")},
        guide=("Target", float(policy.autonomy.accuracy)),
        from_zero=False,
    )
    mishaps = {f"{kind.title()}s": rates(kind) for kind in ("complaint", "chargeback", "reversal")}
    yield shares("What followed", "Recent weeks can still rise", series=mishaps)
    yield shares(
        "Containment", "Conversations that needed no person", series={"Contained": rates("containment")}
    )
    waits = [week.time_to_refund.get("review") for week in weeks]
    hours = {
        "Median": [wait.median_seconds / 3_600 if wait else None for wait in waits],
        "90th percentile": [wait.p90_seconds / 3_600 if wait else None for wait in waits],
    }
    yield Chart("Time to refund, when reviewed", "Hours from proposal to payment", mondays, hours, _hours)
    for currency in metrics.total.cost:
        costs = [week.cost[currency].per_order if currency in week.cost else None for week in weeks]
        compared = metrics.baseline.currencies.get(currency) if metrics.baseline else None
        yield Chart(
            f"Refund cost per order, {currency}",
            "By the week in which the order was placed",
            mondays,
            {"Refunded so far": costs},
            partial(_money, currency),
            guide=("Human-only", compared.human_only.per_order) if compared else None,
        )


def _hours(hours: float) -> str:
    return f"{round(hours, 2):,g} h"


def _money(currency: str, minor: float) -> str:
    return show(round(minor), currency)
