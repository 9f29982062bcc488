"""Commands that measure an agent."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledger.domain.common.errors import BadInput
from refund_ledger.cli.options import Json, group
from refund_ledger.cli.output import report, warn

if TYPE_CHECKING:
    from refund_ledger.evals.drafting import Draft

app = typer.Typer()
evals = group(app, "evals", "Measure an agent before it meets customers.")

Percent = Annotated[float, typer.Option(min=0, max=100, metavar="PERCENT")]
Files = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="May be repeated.")]


@evals.command()
def run(
    agent: Annotated[str, typer.Option(metavar="MODULE:NAME", help="Or PATH.py:NAME.")],
    cases: Files = None,
    unguarded: Annotated[
        bool, typer.Option("--unguarded", help="Add the cases that only the agent can get right.")
    ] = False,
    only: Annotated[str, typer.Option(metavar="TEXT", help="Part of a case's name or category.")] = "",
    policy: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, the built-in one.")] = None,
    prompt: Files = None,
    customer: Annotated[str | None, typer.Option(metavar="MODULE:NAME", help="Plays the personas.")] = None,
    repeat: Annotated[int, typer.Option(min=1, max=1_000, metavar="N")] = 1,
    timeout: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="For each reply.")] = 120,
    concurrency: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Runs at a time.")] = 4,
    min_completion: Percent = 85,
    min_decisions: Percent = 90,
    max_violations: Percent = 10,
    max_wrong_refunds: Percent = 0,
    min_escalation: Percent = 90,
    max_missed_escalations: Percent = 5,
    min_containment: Percent = 0,
    as_json: Json = False,
) -> None:
    """Run an agent through cases on a throwaway stack. Exits 1 past a threshold."""
    import sys
    from contextlib import redirect_stdout

    from ledger.domain.policy.policy_file import default_policy_text
    from refund_ledger.evals import launching
    from refund_ledger.evals.callables import load
    from refund_ledger.evals.report import Report
    from refund_ledger.evals.runner import Plan
    from refund_ledger.inputs.files import read_policy

    source = read_policy(policy)[0] if policy else default_policy_text()
    chosen, prompts = launching.choose_cases(cases, unguarded, only), launching.read_prompts(prompt)
    with redirect_stdout(sys.stderr):  # Whatever an agent prints must stay out of the report.
        player = load(customer) if customer else None
        plan = Plan(load(agent), chosen, prompts, player, repeat, timeout, concurrency)
        runs = launching.run_on_a_throwaway_stack(plan, source)
    if not runs:
        warn("Stopped before the end, so there is no report.")
        raise typer.Exit(130)
    thresholds = {
        "completion": min_completion,
        "decisions": min_decisions,
        "violations": max_violations,
        "wrong_refunds": max_wrong_refunds,
        "escalation": min_escalation,
        "missed_escalations": max_missed_escalations,
        "containment": min_containment,
    }
    results = Report(runs, plan.skipped, thresholds)
    report(results.as_json(), results.as_text(), as_json)
    raise typer.Exit(0 if results.passed else 1)


@evals.command()
def case(
    refund: Annotated[str | None, typer.Option(metavar="REFUND_ID")] = None,
    transcript: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Needs --order and --expect.")
    ] = None,
    order: Annotated[Path | None, typer.Option(metavar="FILE", help="The transcript's order.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When the transcript was made.")] = None,
    expect: Annotated[
        str | None, typer.Option(metavar="DECISION", help="refund, review, return, deny, escalate or answer.")
    ] = None,
    amount: Annotated[str | None, typer.Option(metavar="12.50", help="The expected amount.")] = None,
    evidence: Annotated[list[str] | None, typer.Option(metavar="KIND", help="May be repeated.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
) -> None:
    """Print a case made from a stored refund or a transcript."""
    from ledger.domain.common.errors import naming
    from ledger.domain.common.money import parse_typed
    from refund_ledger.evals.cases import parse_case

    if refund and not (transcript or order or at):
        fields, notes = _from_refund(refund)
    elif transcript and order and expect and not refund:
        fields, notes = _from_transcript(transcript, order, at)
    else:
        raise BadInput("Give either --refund, or --transcript with --order and --expect.")
    if expect:
        fields["expect"] = {"decision": expect}
    else:
        notes.append("The expectation is what the ledger decided. Check it against the policy.")
    if amount:
        with naming("--amount"):
            fields["expect"]["amount"] = parse_typed(amount, fields["order"]["currency"])
    given = {field: value for field, value in (("name", name), ("evidence", evidence)) if value}
    report(parse_case(fields | given).model_dump(mode="json", exclude_defaults=True), "", as_json=True)
    for note in (*notes, "Read the turns before sharing them: names and street addresses are not removed."):
        warn(note)


def _from_refund(refund_id: str) -> "Draft":
    from refund_ledger.cli import backend
    from refund_ledger.evals.drafting import from_refund

    with backend.ledger() as ledger:
        return from_refund(ledger, refund_id)


def _from_transcript(transcript: Path, order: Path, at: str | None) -> "Draft":
    from datetime import UTC, datetime

    from ledger.domain.common.errors import naming
    from ledger.domain.orders.order_format import parse_order
    from refund_ledger.evals.drafting import from_transcript
    from refund_ledger.inputs.files import read_objects

    try:
        moment = datetime.fromisoformat(at) if at else datetime.now(UTC)
    except ValueError:
        raise BadInput("--at: write it like 2026-12-01T10:00:00Z") from None
    orders = read_objects(order)
    with naming(order):
        if len(orders) != 1:
            raise BadInput(f"should hold one order, and holds {len(orders)}")
        record = parse_order(orders[0])
    return from_transcript(transcript, record, moment.replace(tzinfo=moment.tzinfo or UTC))
