"""Commands for finance."""

from datetime import datetime
from typing import Annotated

import typer

from refund_ledger.cli.options import Json, group
from refund_ledger.cli.output import counting, is_piped, report, report_table

app = typer.Typer()
exceptions = group(app, "exceptions", "What finance should look into.")

OrderId = Annotated[str, typer.Argument(metavar="ORDER_ID")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="As of this ISO 8601 time, with its zone.")]


@app.command()
def balance(order_id: OrderId, at: At = None, as_json: Json = False) -> None:
    """Print what an order has captured, held, refunded and left."""
    from ledger.finance import replay
    from refund_ledger.cli import backend
    from refund_ledger.describing import describe_balance

    moment = _moment(at)
    with backend.ledger() as ledger:
        found = replay.balance(ledger.store, order_id, moment)
    report(found.model_dump(), describe_balance(found), as_json or is_piped())


@app.command()
def replay(
    order_id: OrderId,
    at: At = None,
    customer: Annotated[bool, typer.Option("--customer", help="The id is a customer's.")] = False,
    as_json: Json = False,
) -> None:
    """Print an order's stream, an event a line."""
    from ledger.domain.events import OrderRecorded
    from ledger.finance import replay
    from ledger.store.transaction import CUSTOMER, ORDER
    from refund_ledger.cli import backend
    from refund_ledger.describing import describe_event

    moment, currency = _moment(at), ""
    with backend.ledger() as ledger:
        for entry in replay.replay(ledger.store, (CUSTOMER if customer else ORDER) + order_id, moment):
            event = entry.event
            currency = event.order.currency if isinstance(event, OrderRecorded) else currency
            words = describe_event(event, currency)
            text = f"{entry.version:>3}  {event.at:%Y-%m-%d %H:%M:%S}  {entry.name:<18} {words}"
            report(entry.as_json(), text, as_json or is_piped())


@app.command()
def verify(as_json: Json = False) -> None:
    """Check every hash chain, money invariant and projection."""
    from dataclasses import asdict

    from ledger.finance import verify
    from refund_ledger.cli import backend

    with backend.ledger() as ledger, counting("events verified") as count:
        found = verify.verify(ledger.store, count)
    lines = [f"{problem.stream}: {problem.detail}" for problem in found.problems]
    result = f"{len(lines):,} problems" if lines else "clean"
    lines.append(f"Verified {found.events:,} events in {found.streams:,} streams: {result}.")
    report({"ok": not found.problems, **asdict(found)}, "\n".join(lines), as_json)
    raise typer.Exit(1 if found.problems else 0)


@exceptions.command("list")
def list_exceptions(as_json: Json = False) -> None:
    """List overdrawn orders, late successes and refunds that the ledger does not recognise."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        rows = [row._asdict() for row in ledger.refunds.discrepancies()]
    report_table(
        rows, ["discrepancy_id", "order_id", "kind", "raised_at", "detail"], "No exceptions.", as_json
    )


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
        if moment is None or moment.tzinfo:
            return moment
    except ValueError:
        pass
    raise typer.BadParameter("write the time with its zone, like 2026-12-01T10:00:00Z", param_hint="--at")
