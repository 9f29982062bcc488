"""Commands that run things: the demo, the stack, a worker, the web app, the migrations."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from refund_ledger.cli.options import Json
from refund_ledger.cli.output import report

app = typer.Typer()

Monitor = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Serve /healthz, /readyz and /metrics here.")
]


class Duty(StrEnum):
    decisions = "decisions"
    payments = "payments"


@app.command()
def demo() -> None:
    """Tell the whole story on a throwaway stack."""
    from refund_ledger.cli import foreground

    foreground.demo()


@app.command()
def up(
    sample: Annotated[bool, typer.Option("--sample", help="Add a policy, a reviewer and orders.")] = False,
    shopify: Annotated[
        Path | None,
        typer.Option(
            metavar="SCHEMA", help="Keep the sample at a simulated Shopify, which needs its schema."
        ),
    ] = None,
) -> None:
    """Run the embedded stack in the foreground, keeping its data."""
    from refund_ledger.cli import foreground

    foreground.up(sample, shopify)


@app.command()
def worker(
    only: Annotated[Duty | None, typer.Option(help="Take one kind of work.")] = None, monitor: Monitor = None
) -> None:
    """Run a worker against your own PostgreSQL and Temporal."""
    from refund_ledger.cli import foreground

    foreground.worker(decides=only != Duty.payments, pays=only != Duty.decisions, monitor=monitor)


@app.command()
def serve(
    host: str = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    monitor: Monitor = None,
) -> None:
    """Run the web app."""
    from refund_ledger.cli import foreground

    foreground.serve(host, port, monitor)


@app.command()
def migrate(as_json: Json = False) -> None:
    """Create or upgrade the ledger's tables, and grant the database roles their rights."""
    from ledger.services.administration import set_up
    from refund_ledger.cli import backend

    applied = set_up(backend.settings().database)
    report(
        {"applied": applied}, f"Applied {', '.join(applied)}." if applied else "Already up to date.", as_json
    )
