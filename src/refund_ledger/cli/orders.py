"""Commands for orders."""

from typing import Annotated, Literal

import typer

from refund_ledger.cli.options import File, Json, group
from refund_ledger.cli.output import counting, report

app = typer.Typer()
orders = group(app, "orders", "Record the shop's orders, and see the refunds on one.")

Format = Annotated[
    Literal["ledger", "shopify", "woocommerce"],
    typer.Option(case_sensitive=False, help="Whose export it is."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be recorded, and record nothing.")]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="List the bad orders and record the rest.")]


@orders.command("import")
def import_(
    file: File,
    as_json: Json = False,
    format: Format = "ledger",
    dry_run: DryRun = False,
    skip_invalid: SkipInvalid = False,
) -> None:
    """Record orders from JSON, JSON Lines or Shopify's CSV: all of them, or none."""
    from refund_ledger.cli import backend
    from refund_ledger.cli.import_report import report_import
    from refund_ledger.shops.order_import import Import
    from refund_ledger.shops.order_spool import spooling

    with backend.ledger() as ledger, spooling() as spool:
        run = Import(ledger, backend.settings(), spool, skip_invalid)
        with counting("orders read") as count:
            run.read(file, format, lambda: count(1))
        checking = dry_run or run.is_refused
        with counting("orders checked" if checking else "orders recorded") as count:
            (run.rehearse if dry_run else run.record)(lambda: count(1))
        report_import(run, dry_run, as_json)
    backend.require_none(run.skipped.messages)


@orders.command()
def records(order_id: Annotated[str, typer.Argument(metavar="ORDER_ID")], as_json: Json = False) -> None:
    """Print an order's payments and the shop's list of refunds: what is linked, and what is in doubt."""
    from refund_ledger.cli import backend
    from refund_ledger.cli.records import describe_lines, describe_records, events_of
    from refund_ledger.presentation.order_records import lay_out

    with backend.ledger() as ledger:
        order_id = ledger.orders.identify(order_id)
        state = ledger.orders.get(order_id)
        found = lay_out(state, events_of(ledger, state.order.order_id))
    sections = filter(None, (describe_records(found), describe_lines(state)))
    report(found.model_dump(mode="json"), "\n\n".join(sections), as_json)
