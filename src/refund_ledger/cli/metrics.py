"""The command that says how the refunds are going."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.options import Json
from refund_ledger.cli.output import aligned, report

if TYPE_CHECKING:
    from ledger.autonomy.metrics.figures import Metrics

app = typer.Typer()

_WEEKLY = {
    "auto": "AUTO",
    "escalation": "ESCALATED",
    "failed_validation": "FAILED",
    "containment": "CONTAINED",
    "chargeback": "CHARGEBACKS",
    "complaint": "COMPLAINTS",
    "reversal": "REVERSALS",
    "audited_accuracy": "ACCURACY",
}


@app.command()
def metrics(
    since: Annotated[str | None, typer.Option(metavar="DATE", help="The first day.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day.")] = None,
    category: Annotated[str | None, typer.Option(metavar="REASON[/PRODUCT[/CURRENCY]]")] = None,
    baseline_since: Annotated[
        str | None, typer.Option(metavar="DATE", help="The first day of the human-only period.")
    ] = None,
    baseline_until: Annotated[str | None, typer.Option(metavar="DATE", help="Its last day.")] = None,
    as_json: Json = False,
    minutes_per_refund: Annotated[
        int | None, typer.Option(help="How long a person takes over a refund, for the time saved.")
    ] = None,
) -> None:
    """Show what was refunded, by whom and for what, the work saved, and the rates by week."""
    from ledger.autonomy.metrics.measuring import MINUTES_PER_REFUND, measure
    from refund_ledger.cli import backend

    minutes = MINUTES_PER_REFUND if minutes_per_refund is None else minutes_per_refund
    with backend.ledger() as ledger:
        found = measure(ledger.store, since, until, category, baseline_since, baseline_until, minutes)
        unreadable = ledger.store.unreadable_streams()
    report(found.model_dump(mode="json"), "\n\n".join(filter(None, _paragraphs(found))), as_json)
    backend.require_none([str(each) for each in unreadable])


def _paragraphs(found: "Metrics") -> Iterator[str]:
    from ledger.autonomy.metrics import words
    from ledger.domain.common.money import show

    yield "\n".join(f"Warning: {warning}" for warning in found.warnings)
    yield "\n".join((words.period(found), words.SUMS_GO_BY, words.RATES_GO_BY))
    for code, refunded in found.refunded.items():
        total = refunded.total
        said = f"Refunded in {code}: {show(total.paid, code)}, in {words.counted(total.refunds, 'refund')}."
        yield "\n".join((said, *words.remarks(refunded, code)))
        for title, parts in words.breakdowns(refunded).items():
            sums = [
                (name, f"{s.refunds:,}", show(s.paid, code), show(s.came_back, code)) for name, s in parts
            ]
            yield _table((title.upper(), "REFUNDS", "PAID", "CAME BACK"), sums)
    yield aligned(words.work_saved(found.work_saved)) if found.refunded else "Nothing was refunded."
    yield aligned(words.headlines(found.total))
    yield words.WEIGHTED if found.total.audited_accuracy.audits else ""
    waits = [
        (tier, words.duration(wait.median_seconds), words.duration(wait.p90_seconds), f"{wait.refunds:,}")
        for tier, wait in found.total.time_to_refund.items()
    ]
    yield _table(("TIME TO REFUND", "MEDIAN", "P90", "REFUNDS"), waits)
    costs = [
        (code, show(cost.per_order, code), f"{cost.orders:,}") for code, cost in found.total.cost.items()
    ]
    yield _table(("COST PER ORDER", "REFUNDED", "ORDERS"), costs)
    if found.baseline:
        compared = [
            (
                code,
                *(f"{show(c.per_order, code)} over {c.orders:,}" for c in (each.human_only, each.since_then)),
                words.NO_DATA if each.change is None else f"{each.change:+.1%}",
            )
            for code, each in found.baseline.currencies.items()
        ]
        yield _table(("COST PER ORDER", "HUMAN-ONLY", "SINCE THEN", "CHANGE"), compared)
        yield words.baseline_caveat(found)
    weeks = [
        (
            str(monday),
            f"{week.proposals:,}",
            *(words.percent(getattr(week, name).rate) for name in _WEEKLY),
            f"{week.audited_accuracy.audits:,}",
        )
        for monday, week in found.weeks.items()
        if week.proposals or week.containment.of
    ]
    yield _table(("WEEK OF", "PROPOSALS", *_WEEKLY.values(), "AUDITS"), weeks)


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return aligned([titles, *rows]) if rows else ""
