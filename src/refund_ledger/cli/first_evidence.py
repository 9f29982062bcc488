"""Commands for a shop's first evidence: its past decisions, and shadow mode."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.autonomy import autonomy
from refund_ledger.cli.options import As, File, Json, group
from refund_ledger.cli.output import report, report_table

if TYPE_CHECKING:
    from ledger.autonomy.past.comparison import Comparison
    from ledger.services import Ledger

app = typer.Typer()
shadow = group(app, "shadow", "Compare the ledger's answers with your people's, while it pays nothing.")

By = Annotated[str | None, typer.Option("--as", metavar="NAME", help="Whose name is recorded with it.")]


@autonomy.command("import")
def import_decisions(file: File, name: By = None, as_json: Json = False) -> None:
    """Take past decisions as evidence, and show what today's policy would have done. It pays nothing."""
    from ledger.autonomy.past import comparison, importing
    from refund_ledger.cli import backend
    from refund_ledger.inputs.past_decisions import read_past_decisions

    cases = read_past_decisions(file)
    with backend.walking() as (ledger, skipped):
        done = importing.import_decisions(ledger, cases, backend.author(ledger, name))
        compared = comparison.compare(
            ledger.store, lambda each: each.decision_id in done.decision_ids, skipped
        )
        counts = (
            f"New decisions: {done.new:,}. Known already: {done.known:,}. New outcomes: {done.outcomes:,}."
        )
        heading = f"Imported as {done.import_id}. {counts}" if done.import_id else f"Nothing is new. {counts}"
        data = {"import_id": done.import_id, "new": done.new, "known": done.known, "outcomes": done.outcomes}
        _report(ledger, compared, data, heading, as_json)


@autonomy.command()
def imports(as_json: Json = False) -> None:
    """List the imports that count as evidence, and what shadow mode has recorded."""
    from ledger.store.queries import past_decisions
    from refund_ledger.cli import backend

    with backend.ledger() as ledger, ledger.store.connection() as connection:
        batches = past_decisions.batches(connection)
    columns = ["import_id", "recorded_at", "decisions", "outcomes"]
    rows = [dict(zip(columns, batch, strict=True)) for batch in batches]
    report_table(rows, columns, "Nothing has been imported.", as_json)


@autonomy.command()
def withdraw(
    import_id: Annotated[str, typer.Argument(metavar="IMPORT_ID", help="Or `shadow`, for all of that.")],
    name: As,
    as_json: Json = False,
) -> None:
    """Stop counting an import as evidence. Steps that were taken on it stay until you demote them."""
    from ledger.autonomy.past import importing
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        count = importing.withdraw(ledger.store, import_id, backend.admin_named(ledger, name))
    text = (
        f"Withdrew {import_id}. Decisions that no longer count: {count:,}.\n"
        "Any step that was taken on them still stands. `autonomy history` lists the steps."
    )
    report({"import_id": import_id, "withdrawn": count}, text, as_json)


@shadow.command()
def record(
    decision: Annotated[str | None, typer.Argument(metavar="[approved|rejected]")] = None,
    decision_id: Annotated[str | None, typer.Option("--id", metavar="ID", help="From the verdict.")] = None,
    order: Annotated[str | None, typer.Option(metavar="ID", help="If it has only one.")] = None,
    amount: Annotated[str | None, typer.Option(metavar="12.50", help="What the person paid.")] = None,
    file: Annotated[Path | None, typer.Option(metavar="FILE", help="JSON Lines of reports.")] = None,
    name: By = None,
    as_json: Json = False,
) -> None:
    """Say what a person decided about a request that shadow mode saw."""
    from ledger.domain.common.errors import BadInput, naming
    from ledger.domain.common.money import parse_typed
    from ledger.domain.common.values import parse
    from ledger.domain.past.formats import ShadowReport
    from refund_ledger.cli import backend
    from refund_ledger.inputs.files import read_records

    given = {"decision": decision, "decision_id": decision_id, "order_id": order}
    if file and (amount or any(given.values())):
        raise BadInput("--file: give either a file or one decision")
    reports = []
    for where, data in read_records(file) if file else ():
        with naming(where):
            reports.append((where, parse(ShadowReport, data)))
    with backend.ledger() as ledger:
        by = backend.author(ledger, name)
        if file:
            heard = ledger.shadow.report_all(reports, by)
        else:
            one = parse(ShadowReport, given)
            if amount is not None:
                with naming("--amount"):
                    paid = parse_typed(amount, ledger.shadow.currency_of(one))
                one = parse(ShadowReport, given | {"amount": paid})
            heard = [ledger.shadow.report(one, by)]
    lines = [f"{each.decision_id}: {'recorded' if each.is_new else 'already recorded'}" for each in heard]
    results = [each._asdict() for each in heard]
    report(results if file else results[0], "\n".join(lines) or "The file has no decisions.", as_json)


@shadow.command("report")
def compare(as_json: Json = False) -> None:
    """Show how the ledger's answers in shadow mode compare with what people did."""
    from ledger.autonomy.past import comparison
    from ledger.domain.past.stream import SHADOW
    from refund_ledger.cli import backend

    with backend.walking() as (ledger, skipped):
        is_on = ledger.admin.state().policy.shadow
        compared = comparison.compare(ledger.store, lambda each: each.batch == SHADOW, skipped)
        heading = f"Shadow mode is {'on' if is_on else 'off'}. Requests seen: {compared.decisions:,}."
        _report(ledger, compared, {"on": is_on}, heading, as_json)


def _report(
    ledger: "Ledger", compared: "Comparison", data: Mapping[str, object], heading: str, as_json: bool
) -> None:
    from ledger.autonomy.promotion import assess
    from refund_ledger.autonomy.describing import shop_as_json
    from refund_ledger.autonomy.past_report import comparison_as_json, describe_comparison, describe_proof

    assessment = assess(ledger)
    proved = {"shop": shop_as_json(assessment.shop), "steps_ready": len(assessment.ready)}
    text = "\n".join([heading, *describe_comparison(compared), *describe_proof(assessment)])
    report(dict(data) | comparison_as_json(compared) | proved, text, as_json)
