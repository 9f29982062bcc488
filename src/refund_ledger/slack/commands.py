"""Commands that set Slack up. They need no SDK."""

from typing import Annotated

import typer

from refund_ledger.cli.options import Json, group
from refund_ledger.cli.output import report, report_table

app = typer.Typer()
slack = group(app, "slack", "Reviewing refunds in Slack.")

Name = Annotated[str, typer.Argument(metavar="NAME")]


@slack.command()
def init(as_json: Json = False) -> None:
    """Make and register the key with which the web app signs for people in Slack."""
    from refund_ledger.cli import backend
    from refund_ledger.presentation.decisions import SLACK
    from refund_ledger.runtime import enrolment

    with backend.ledger() as ledger:
        path = enrolment.enrol(ledger, backend.settings().folder, SLACK, "console")
    report({"name": SLACK, "key_file": str(path)}, f"Registered {SLACK}. The key is in {path}.", as_json)


@slack.command()
def enrol(
    name: Name, member: Annotated[str, typer.Argument(metavar="MEMBER_ID")], as_json: Json = False
) -> None:
    """Let a member of the workspace decide as this reviewer."""
    from refund_ledger.cli import backend
    from refund_ledger.slack.reviewers import Reviewers

    with backend.ledger() as ledger:
        Reviewers(ledger, backend.settings()).enrol(name, member)
    report({"name": name, "member": member}, f"{member} now decides as {name}.", as_json)


@slack.command()
def remove(name: Name, as_json: Json = False) -> None:
    """Stop a reviewer from deciding in Slack. They keep the console."""
    from ledger.domain.common.errors import NotFound
    from ledger.store.slack import enrolments
    from refund_ledger.cli import backend

    with backend.ledger() as ledger, ledger.store.connection() as connection:
        if not enrolments.remove(connection, name):
            raise NotFound(f"{name[:100]!r} is not enrolled.")
    report({"name": name, "removed": True}, f"{name} can no longer decide in Slack.", as_json)


@slack.command("list")
def list_enrolments(as_json: Json = False) -> None:
    """List who is enrolled, and whether each enrolment still works."""
    from ledger.store.slack import enrolments
    from refund_ledger.cli import backend
    from refund_ledger.slack.reviewers import Reviewers

    with backend.ledger() as ledger:
        reviewers, admin = Reviewers(ledger, backend.settings()), ledger.admin.state()
        with ledger.store.connection() as connection:
            found = enrolments.everyone(connection)
    rows = [
        {"name": each.name, "workspace": each.workspace, "member": each.member}
        | {"works": reviewers.person_in(each, admin) is not None}
        for each in found
    ]
    report_table(rows, ["name", "workspace", "member", "works"], "Nobody is enrolled.", as_json)
