"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import io
import sys

import typer

from ledger.domain.common.errors import BadInput, LedgerError, NotFound
from refund_ledger.cli import (
    agents,
    audits,
    autonomy,
    books,
    classifier,
    connect,
    evals,
    finance,
    first_evidence,
    keys,
    metrics,
    operations,
    orders,
    policy,
    refunds,
    review,
    services,
    workflows,
)
from refund_ledger.cli.output import warn
from refund_ledger.slack import commands as slack

app = typer.Typer(
    help="Let an AI agent refund safely: code validates, people approve what is risky, money moves once.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_DAILY = (services, connect, orders, policy, keys, agents, evals, refunds, review, operations)
_OCCASIONAL = (workflows, finance, books, metrics, audits, autonomy, first_evidence, classifier, slack)
for module in (*_DAILY, *_OCCASIONAL):
    app.add_typer(module.app)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="refund-ledger")
    except LedgerError as error:
        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadInput | NotFound) else 1)
