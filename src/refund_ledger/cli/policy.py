"""Commands for the policy."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.options import File, Json, group
from refund_ledger.cli.output import counting, report, warn

if TYPE_CHECKING:
    from ledger.domain.policy.rules import Policy

app = typer.Typer()
policy = group(app, "policy", "Check, test, backtest and publish the refund policy.")


@policy.command()
def check(file: File, as_json: Json = False) -> None:
    """Validate a policy file, and warn of rules that can never apply. Needs no database."""
    from refund_ledger.inputs.files import read_policy

    _, checked = read_policy(file)
    currencies = ", ".join(checked.limits) or "no currency"
    text = f"Valid. Reasons: {', '.join(checked.reasons)}. Auto refunds in: {currencies}."
    data = {"valid": True, "warnings": _warn_about(checked), "policy": checked.model_dump(mode="json")}
    report(data, text, as_json)


@policy.command()
def publish(
    file: File,
    keep_promotions: Annotated[
        bool, typer.Option("--keep-promotions", help="Refuse a file that drops or narrows a promotion.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put a policy in force as the next version. Warns first of any promotion that it takes back."""
    from ledger.domain.common.errors import Refused
    from refund_ledger.cli import backend
    from refund_ledger.inputs.files import read_policy

    source, checked = read_policy(file)
    with backend.ledger() as ledger:
        admin = ledger.admin.state()
        losses = _warn_of_losses(admin.policy, checked)
        if losses and keep_promotions:
            raise Refused("promotion_lost", "Nothing was published. Start from `refund-ledger policy show`.")
        warnings = losses + _warn_about(checked)
        version = ledger.admin.publish(source, replacing=admin.policy_version if keep_promotions else None)
    data = {"policy_version": version, "warnings": warnings}
    report(data, f"Policy version {version} is in force.", as_json)


def _warn_about(checked: "Policy") -> list[str]:
    from ledger.domain.policy.rule_warnings import rule_warnings

    return _warn(rule_warnings(checked))


def _warn_of_losses(in_force: "Policy", draft: "Policy") -> list[str]:
    from refund_ledger.presentation.policy_changes import promotion_warnings

    return _warn(promotion_warnings(in_force, draft))


def _warn(warnings: list[str]) -> list[str]:
    for warning in warnings:
        warn(f"Warning: {warning}.")
    return warnings


@policy.command()
def show(as_json: Json = False) -> None:
    """Print the policy in force."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        published = ledger.admin.state().policies[-1]
    report(
        published.model_dump(mode="json"),
        f"# Version {published.policy_version}\n{published.source.expandtabs()}",
        as_json,
    )


@policy.command("test")
def try_cases(
    file: File, cases: Annotated[Path, typer.Argument(metavar="CASES")], as_json: Json = False
) -> None:
    """Run cases against a policy file. Needs no database."""
    from dataclasses import asdict

    from refund_ledger.inputs.files import read_policy
    from refund_ledger.inputs.policy_cases import run_cases

    results = list(run_cases(read_policy(file)[1], cases))
    failed = [result for result in results if not result.passed]
    lines = []
    for result in results:
        if not result.passed:
            lines.append(f"FAILED {result.name}: {'; '.join(result.differences)}")
        elif result.rules:
            lines.append(f"passed {result.name}")
        lines += [f"  rule: {name}" for name in result.rules]
    lines.append(f"{len(results) - len(failed)} of {len(results)} cases pass.")
    report([asdict(result) for result in results], "\n".join(lines), as_json)
    raise typer.Exit(1 if failed else 0)


@policy.command()
def backtest(
    file: File,
    against: Annotated[
        str | None,
        typer.Option(metavar="FILE|recorded", help="Another policy, or the decisions as they were made."),
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="The first day to report.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day to report.")] = None,
    orders: Annotated[Path | None, typer.Option(metavar="FILE", help="The orders for --proposals.")] = None,
    proposals: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Dated proposals to replay, not the ledger's history.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a draft policy would have decided, against the policy in force. Writes nothing."""
    from contextlib import ExitStack
    from zoneinfo import ZoneInfo

    from ledger.autonomy.backtest import history
    from ledger.finance import periods
    from refund_ledger.autonomy import backtest_report, backtesting
    from refund_ledger.cli import backend
    from refund_ledger.inputs.files import read_policy

    if (orders is None) != (proposals is None):
        raise typer.BadParameter("give both --orders and --proposals, or neither")
    if proposals and against == "recorded":
        raise typer.BadParameter("a file of proposals has no recorded decisions; give --against a policy")
    _, draft = read_policy(file)
    other = None if against in (None, "recorded") else read_policy(Path(str(against)))[1]
    name = "the recorded decisions" if against == "recorded" else against
    period = periods.days(since, until, ZoneInfo(draft.accounting.time_zone))
    with ExitStack() as stack:
        if not (proposals and other):
            ledger, skipped = stack.enter_context(backend.walking())
            snapshot = stack.enter_context(ledger.store.snapshot())
        if name is None:
            other, name = snapshot.context.policy, f"policy version {snapshot.context.admin.policy_version}"
            _warn_of_losses(other, draft)
        if orders and proposals and other:
            trials = backtesting.trials_of_files(orders, proposals, draft, other)
        else:
            trials = history.trials(snapshot, draft, other, period.end, skipped)
        with counting("proposals replayed") as count:
            comparison = backtesting.compare(trials, period, count)
        report(backtest_report.as_data(comparison, name), backtest_report.as_text(comparison, name), as_json)
