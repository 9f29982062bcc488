"""What was refunded and how it is going, in three views. Each reads only what it shows."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Response

from ledger.autonomy.metrics import measuring, words
from ledger.autonomy.metrics.figures import Trends
from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.common.money import show
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.segments import Segment
from ledger.finance.periods import zone_of
from ledger.store.queries import decision_outcomes
from refund_ledger.autonomy.describing import describe_category
from refund_ledger.autonomy.shop_words import describe_budget
from refund_ledger.web.console.autonomy import autonomy_facts
from refund_ledger.web.console.charts import Chart, Values
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter()

VIEWS = {"dashboard": "Refunded", "dashboard/trends": "Trends", "dashboard/autonomy": "Autonomy"}
WEEKS_SHOWN = 26
HALF_A_YEAR = f"Last {WEEKS_SHOWN} weeks"


class _Wanted(NamedTuple):
    since: str = ""
    until: str = ""
    category: str = ""

    @property
    def category_name(self) -> str:
        parts = self.category.split("/")
        if len(parts) < len(Segment._fields):
            return self.category
        return describe_category(Segment(parts[0], "/".join(parts[1:-1]), parts[-1]))


@router.get("/dashboard")
def show_refunded(visit: Visiting, minutes: str = "") -> Response:
    def report(wanted: _Wanted) -> dict[str, Any]:
        typed = minutes.strip() or str(measuring.MINUTES_PER_REFUND)
        each = int(typed) if typed.isdecimal() and len(typed) < 9 else 0
        budgets = list(map(describe_budget, measuring.over_budget(visit.ledger.store)))
        return {"metrics": measuring.overview(visit.ledger.store, *wanted, each), "budgets": budgets}

    return _for_a_period(visit, "dashboard", "dashboard.html", "This month", report)


@router.get("/dashboard/trends")
def show_trends(visit: Visiting) -> Response:
    def report(wanted: _Wanted) -> dict[str, Any]:
        metrics = measuring.trends(visit.ledger.store, *wanted)
        return {"metrics": metrics, "charts": list(_charts(metrics, visit.ledger.admin.state().policy))}

    return _for_a_period(visit, "dashboard/trends", "trends.html", HALF_A_YEAR, report)


@router.get("/dashboard/autonomy")
def show_autonomy(visit: Visiting) -> Response:
    frame = _frame(visit, "dashboard/autonomy", _Wanted())
    return visit.page("autonomy.html", **frame, **autonomy_facts(visit.ledger))


def quick_periods(today: date) -> dict[str, tuple[str, str]]:
    """Each one's first day, and its last if it has ended. A week starts on Monday."""
    day = timedelta(days=1)
    monday, first = today - today.weekday() * day, today.replace(day=1)
    periods = {
        "This week": (monday, ""),
        "Last week": (monday - 7 * day, monday - day),
        "This month": (first, ""),
        "Last month": ((first - day).replace(day=1), first - day),
        HALF_A_YEAR: (monday - timedelta(weeks=WEEKS_SHOWN - 1), ""),
    }
    return {title: (str(since), str(until)) for title, (since, until) in periods.items()}


def _for_a_period(
    visit: Visit, view: str, template: str, usual: str, report: Callable[[_Wanted], dict[str, Any]]
) -> Response:
    ledger, asked = visit.ledger, visit.request.query_params
    periods = quick_periods(ledger.store.clock().astimezone(zone_of(ledger.admin.state())).date())
    wanted = _Wanted(*(asked.get(name, "") for name in _Wanted._fields))
    if "since" not in asked and "until" not in asked:
        wanted = _Wanted(*periods[usual], wanted.category)
    with ledger.store.connection() as connection:
        choices = {str(each): describe_category(each) for each in decision_outcomes.segments(connection)}
    frame = _frame(visit, view, wanted) | {"periods": periods, "choices": choices, "words": words}
    try:
        found = report(wanted)
    except BadInput as error:
        problem = str(error)
    except NotFound:
        problem = "No refund was ever asked for in that category. Choose one from the list."
    else:
        if wanted.category:
            choices.setdefault(wanted.category, wanted.category_name)
        return visit.page(template, 200, **frame, **found)
    return visit.page(template, 400, **frame, metrics=None, notice=["bad", problem])


def _frame(visit: Visit, view: str, wanted: _Wanted) -> dict[str, Any]:
    asked = visit.request.query_params
    return {
        "queue": "dashboard",
        "view": view,
        "views": VIEWS,
        "wanted": wanted,
        # What the person chose goes with them from one view to the next.
        "kept": {name: asked[name] for name in (*_Wanted._fields, "minutes") if name in asked},
        "demoted": list(map(describe_category, visit.ledger.admin.state().autonomy.demoted)),
    }


def _charts(metrics: Trends, policy: Policy) -> Iterator[Chart]:
    mondays, weeks = list(metrics.weeks), metrics.weeks.values()

    def rates(figure: str) -> Values:
        return [getattr(week, figure).rate for week in weeks]

    shares = partial(Chart, weeks=mondays, write=_share, most=1, grain=0.001)
    tiers = {
        "Automatic": rates("auto"),
        "Escalated": rates("escalation"),
        "Failed": rates("failed_validation"),
    }
    yield shares("Where proposals went", "Share of proposals", series=tiers)
    yield shares(
        "Audited accuracy",
        "Weighted share judged right",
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
            grain=1,
        )


def _share(rate: float) -> str:
    return words.percent(rate).replace(".0%", "%")


def _hours(hours: float) -> str:
    return f"{round(hours, 2):,g} h"


def _money(currency: str, minor: float) -> str:
    return show(round(minor), currency)
