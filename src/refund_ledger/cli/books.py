"""Commands for the month's end: reconcile, bridge, resolve, journal, close."""

import getpass
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.options import Json, Output, group
from refund_ledger.cli.output import counting, in_use, report, report_table, write_out

if TYPE_CHECKING:
    from ledger.finance.bridging import Reconciled
    from ledger.finance.closing import Summary
    from ledger.finance.periods import Period
    from ledger.services import Ledger

app = typer.Typer()
exceptions = group(app, "exceptions", "What finance should look into.")

Month = Annotated[str | None, typer.Option(metavar="2026-11")]
First = Annotated[str | None, typer.Option("--from", metavar="DATE", help="The first day.")]
Last = Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last day.")]


class Format(StrEnum):
    csv = "csv"
    hledger = "hledger"


@app.command()
def reconcile(
    month: Month = None,
    first: First = None,
    last: Last = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="A balance report, not the API.")] = None,
    time_zone: Annotated[str | None, typer.Option(help="That of the report's times, such as UTC.")] = None,
    provider: Annotated[str | None, typer.Option(help="Only this one, such as stripe.")] = None,
    account: Annotated[str | None, typer.Option(help="A Connect account.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Raise no exception.")] = False,
    as_json: Json = False,
) -> None:
    """Compare the ledger's refunds with each provider's."""
    from ledger.finance import bridging, runs
    from ledger.finance.reconcile import Reconciliation
    from ledger.store.streams import OF_AN_ORDER
    from refund_ledger.cli import backend
    from refund_ledger.runtime import reconciliation

    with backend.ledger() as ledger, counting("refunds read") as count:
        period = _period(ledger, month, first, last)

        def compare(heartbeat: Callable[[], None]) -> Reconciliation:
            def progress(lines: int) -> None:
                count(lines)
                heartbeat()

            if csv:
                return reconciliation.against_file(ledger, csv, time_zone, period, provider, account or "")
            return reconciliation.against_api(ledger, backend.settings(), period, provider, account, progress)

        if dry_run:
            result, raised = compare(lambda: None), 0
            made = bridging.make(ledger.store, month, result) if month else []
            skipped = [str(each) for each in ledger.store.unreadable_streams(OF_AN_ORDER)]
        else:
            with runs.running(ledger, runs.new(ledger.store, _login(), month, period, not csv)) as underway:
                result = compare(underway.heartbeat)
                made, raised = underway.conclude(result), underway.run.raised
            skipped = list(underway.run.failures)
    findings = [finding for finding in result.findings if finding.kind != "matched"]
    start, end = result.period
    lines = [f"{finding.kind}: {finding.detail}" for finding in findings]
    lines += [line for each in made for line in _bridge_lines(each, with_records=False)]
    lines.append(f"From {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC:")
    lines += [f"{number:>8,}  {kind.replace('_', ' ')}" for kind, number in result.counts.items()]
    lines.append(f"{raised:,} new exceptions.")
    fields = ("kind", "about", "order_id", "detail", "status")
    data = {
        "from": start,
        "to": end,
        "counts": result.counts,
        "findings": [{name: getattr(finding, name) for name in fields} for finding in findings],
        "raised": raised,
        "reconciled": [each.as_json() for each in made],
    }
    report(data, "\n".join(lines), as_json)
    backend.require_none(skipped)
    raise typer.Exit(1 if result.differences else 0)


@app.command()
def bridge(
    month: Annotated[str, typer.Argument(metavar="MONTH", help="Such as 2026-11.")], as_json: Json = False
) -> None:
    """Explain each provider's total from the ledger's, as the month's last reconciliation found it."""
    from ledger.finance import bridging, closing
    from refund_ledger.cli import backend
    from refund_ledger.presentation import finance_words as words

    with backend.ledger() as ledger:
        skipped = ledger.store.skipping()
        standings = bridging.standings(
            ledger.store, month, closing.preview(ledger.store, month, skipped).providers or ()
        )
    lines, data = [], []
    for standing in standings:
        provider, in_books, reconciled = standing
        if reconciled is None:
            lines.append(
                f"{words.provider_title(provider)}: not reconciled. {words.why_not_reconciled(provider)}"
            )
        else:
            lines += _bridge_lines(reconciled, with_records=True)
        if standing.is_outdated:
            lines.append("The ledger's figure has changed since. Reconcile the month again.")
        found = reconciled.as_json() if reconciled else None
        data.append(
            {
                "provider": provider,
                "in_books": in_books,
                "is_outdated": standing.is_outdated,
                "reconciled": found,
            }
        )
    report(data, "\n".join(lines) or "No provider has figures for that month.", as_json)
    backend.require_none(skipped.messages)


@app.command()
def reconciliations(as_json: Json = False) -> None:
    """List the last 20 reconciliations, newest first, and how each ended."""
    from ledger.finance import periods, runs
    from refund_ledger.cli import backend
    from refund_ledger.presentation import finance_words as words

    with backend.ledger() as ledger:
        latest, now = runs.latest(ledger.store, 20), ledger.store.clock()
        zone = periods.zone_of(ledger.admin.state())
    rows = [
        run._asdict()
        | {
            "by": words.started_by(run),
            "period": words.period_of(run, zone),
            "state": runs.state_of(run, now),
            "outcome": words.outcome(run, now).text,
        }
        for run in latest
    ]
    report_table(rows, ["asked_at", "by", "period", "state", "outcome"], "None is on record.", as_json)


def _bridge_lines(reconciled: "Reconciled", with_records: bool) -> Iterator[str]:
    from ledger.domain.common.money import show
    from refund_ledger.presentation import finance_words as words

    title = words.provider_title(reconciled.provider)
    yield f"{title}: reconciled {reconciled.at:%Y-%m-%d %H:%M} UTC. {words.basis(reconciled)}"
    for each in reconciled.bridges:
        for row in words.bridge_rows(reconciled.provider, each):
            yield f"{show(row.amount, each.currency):>16}  {'= ' * (row.role == 'sum')}{row.title}"
            for record in row.step.records if row.step and with_records else ():
                order = f", order {record.order_id}" if record.order_id else ""
                amount = show(record.amount, each.currency)
                yield f"{'':20}{amount} {record.reference}{order}, {record.at:%Y-%m-%d %H:%M}"


def _login() -> str:
    return f"login:{getpass.getuser()}"


@exceptions.command("list")
def list_exceptions(
    every: Annotated[bool, typer.Option("--all", help="Resolved ones too.")] = False, as_json: Json = False
) -> None:
    """List open exceptions, oldest first."""
    from refund_ledger.cli import backend

    with backend.walking() as (ledger, skipped):
        rows = [
            each.as_record() for each in ledger.exceptions.explain(ledger.exceptions.find(every), skipped)
        ]
        columns = ["discrepancy_id", "order_id", "kind", "raised_at", *["is_open"] * every, "detail"]
        columns += in_use(rows, "payments", "resolved_by", "resolved_at", "note")
        report_table(rows, columns, "No exceptions.", as_json)


@exceptions.command()
def resolve(
    exception_id: Annotated[str, typer.Argument(metavar="EXCEPTION_ID")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="What was done about it.")],
    name: Annotated[str | None, typer.Option("--as", metavar="NAME", help="Your login by default.")] = None,
    as_json: Json = False,
) -> None:
    """Close an exception with a note. It moves no money."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        by = backend.key_of(ledger, name).name if name else _login()
        ledger.exceptions.resolve(exception_id, by, note)
    report({"discrepancy_id": exception_id, "is_open": False}, f"Resolved {exception_id}.", as_json)


@app.command()
def journal(
    month: Month = None,
    first: First = None,
    last: Last = None,
    form: Annotated[Format, typer.Option("--format")] = Format.csv,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Write balanced double entries for each refund and dispute."""
    from ledger.finance.journal import entries
    from ledger.finance.journal_formats import FORMATS
    from ledger.finance.periods import Period
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        period = _period(ledger, month, first, last) or Period()
        write_out(FORMATS["json" if as_json else form](entries(ledger.store, period)), output)


@app.command()
def close(
    month: Annotated[str, typer.Argument(metavar="MONTH", help="Such as 2026-11.")],
    preview: Annotated[bool, typer.Option("--preview", help="Show the figures, and close nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Close a month for good, and print its figures and a digest to keep elsewhere."""
    from ledger.finance import closing
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        digest = None if preview else closing.close(ledger.store, month).digest
        skipped = ledger.store.skipping()
        summary = closing.preview(ledger.store, month, skipped)
        closed = closing.closed_by(ledger.admin.state(), month)
    lines = _describe(summary)
    if digest:
        lines.append(f"{month} is closed. Keep this digest outside the database: {digest}")
    elif closed:
        lines.append(
            f"{month} is closed" + ("." if closed.month == month else f", along with {closed.month}.")
        )
    else:
        lines.append("A preview.")
    data = {
        "month": month,
        "figures": {currency: dict(row) for currency, row in summary.figures.items()},
        "fees": summary.fees,
        "providers": None if summary.providers is None else [dict(row) for row in summary.providers],
        "listed": [dict(row) for row in summary.listed],
        "digest": digest,
        "closed_with": closed.month if closed else None,
    }
    report(data, "\n".join(lines), as_json)
    backend.require_none(skipped.messages)


def _describe(summary: "Summary") -> list[str]:
    from ledger.domain.common.money import show
    from ledger.domain.common.values import Value

    def sums(row: Value, currency: str) -> str:
        amounts = ((name, amount) for name, amount in row if isinstance(amount, int))
        return ", ".join(f"{name.replace('_', ' ')} {show(amount, currency)}" for name, amount in amounts)

    owed = [f"{currency}: {sums(row, currency)}" for currency, row in summary.figures.items()]
    return [
        *(owed or ["No refund had been approved by then."]),
        *(f"Fees kept, before tax: {show(amount, currency)}" for currency, amount in summary.fees.items()),
        *(f"Paid out of {row.provider}: {sums(row, row.currency)}" for row in summary.providers or ()),
        *(f"Listed only by the shop: {sums(row, row.currency)}" for row in summary.listed),
    ]


def _period(ledger: "Ledger", month: str | None, first: str | None, last: str | None) -> "Period | None":
    from ledger.finance import periods

    if month and (first or last):
        raise typer.BadParameter("give --month, or --from and --to")
    admin = ledger.admin.state()
    if month:
        return periods.month(month, admin)
    return periods.days(first, last, periods.zone_of(admin)) if first or last else None
