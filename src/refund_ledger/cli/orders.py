"""Commands for orders."""

import typer

from refund_ledger.cli.options import File, Json, group
from refund_ledger.cli.output import counting, report, warn

app = typer.Typer()
orders = group(app, "orders", "Record the shop's orders.")


@orders.command("import")
def import_(file: File, as_json: Json = False) -> None:
    """Record orders from one JSON object, an array or JSON Lines: all of them, or none."""
    from refund_ledger.cli import backend
    from refund_ledger.importing import import_orders

    with backend.ledger() as ledger, counting("orders") as count:
        imported = import_orders(ledger, backend.settings(), file, lambda: count(1))
    ignored = sorted(imported.ignored_fields)[:50]
    if ignored:
        warn(f"Ignored fields that an order does not have: {', '.join(ignored)}")
    results = {name: imported.results[name] for name in ("new", "updated", "unchanged")}
    summary = ", ".join(f"{number:,} {name}" for name, number in results.items())
    report({**results, "ignored_fields": ignored}, f"Orders: {summary}.", as_json)
