"""Testing a connected service's credentials, and importing a connected shop's orders."""

from typing import Annotated, Literal

import typer

from ledger.domain.common.errors import BadInput
from refund_ledger.cli.output import counting

app = typer.Typer()


@app.command()
def connect(
    name: Annotated[
        Literal["shopify", "woocommerce", "paypal", "stripe"], typer.Argument(case_sensitive=False)
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Test the credentials. This is the default.")
    ] = False,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Test them for a process that only reads orders.")
    ] = False,
    history: Annotated[bool, typer.Option("--history", help="Import all of the shop's orders.")] = False,
) -> None:
    """Test a service's credentials and say what is missing, or import a shop's orders. No money moves."""
    from refund_ledger.cli import backend
    from refund_ledger.runtime.connections import connection

    settings = backend.settings()
    service = connection(name, settings)
    if check or not history:
        results = list(service.check(settings, not read_only))
        for passed, text in results:
            typer.echo(f"{'ok' if passed else 'FAILED':<7}{text}")
        if not all(result.passed for result in results):
            raise typer.Exit(1)
    if history:
        _import_history(name)


def _import_history(name: str) -> None:
    """Order by order, so that one that is interrupted can simply be run again."""
    from activities.providers import known
    from activities.shop_orders import record_listed
    from refund_ledger.cli import backend
    from refund_ledger.runtime.connections import SHOPS, shop_of

    if name not in SHOPS:
        raise BadInput(f"--history: {name} has no orders. Try {' or '.join(sorted(SHOPS))}.")
    read = refused = 0
    with backend.ledger() as ledger, counting("orders read") as count:
        skipped = ledger.store.skipping()
        for order in shop_of(backend.settings()).history():
            refused += record_listed(ledger, known.about(name).title, [order], skipped)
            read += 1
            count(1)
    typer.echo(f"Read {read:,} orders.")
    if refused:
        typer.echo(f"{refused:,} could not be used. `refund-ledger exceptions list` says why.")
    backend.require_none(skipped.messages)
    if refused:
        raise typer.Exit(1)
