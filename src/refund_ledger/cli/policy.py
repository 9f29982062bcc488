"""Commands for the policy."""

from pathlib import Path
from typing import Annotated

import typer

from refund_ledger.cli.options import File, Json, group
from refund_ledger.cli.output import report

app = typer.Typer()
policy = group(app, "policy", "Check, test and publish the refund policy.")


@policy.command()
def check(file: File, as_json: Json = False) -> None:
    """Validate a policy file. Needs no database."""
    from refund_ledger.files import read_policy

    _, checked = read_policy(file)
    currencies = ", ".join(checked.limits) or "no currency"
    text = f"Valid. Reasons: {', '.join(checked.reasons)}. Auto refunds in: {currencies}."
    report({"valid": True, "policy": checked.model_dump(mode="json")}, text, as_json)


@policy.command()
def publish(file: File, as_json: Json = False) -> None:
    """Put a policy in force as the next version."""
    from refund_ledger.cli import backend
    from refund_ledger.files import read_policy

    source, _ = read_policy(file)
    with backend.ledger() as ledger:
        version = ledger.admin.publish(source)
    report({"policy_version": version}, f"Policy version {version} is in force.", as_json)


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

    from refund_ledger.files import read_policy
    from refund_ledger.policy_cases import run_cases

    results = list(run_cases(read_policy(file)[1], cases))
    failed = [result for result in results if not result.passed]
    lines = [f"FAILED {result.name}: {'; '.join(result.differences)}" for result in failed]
    lines.append(f"{len(results) - len(failed)} of {len(results)} cases pass.")
    report([asdict(result) for result in results], "\n".join(lines), as_json)
    raise typer.Exit(1 if failed else 0)
