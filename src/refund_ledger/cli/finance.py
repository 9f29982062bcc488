"""Commands for the record: balance, replay, export, verify, rebuild. The journal is in `books`."""

import os
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.options import Json, Output
from refund_ledger.cli.output import counting, is_piped, report, write_out

if TYPE_CHECKING:
    from ledger.finance.verify import Report

app = typer.Typer()

OrderId = Annotated[str | None, typer.Argument(metavar="ORDER_ID")]
All = Annotated[bool, typer.Option("--all", help="Every order.")]
At = Annotated[str | None, typer.Option(metavar="TIME", help="As of this ISO 8601 time, with its zone.")]


@app.command()
def balance(order_id: OrderId = None, every: All = False, at: At = None, as_json: Json = False) -> None:
    """Print what an order has captured, held, refunded and left."""
    from ledger.finance import replay
    from ledger.store.streams import ORDER
    from refund_ledger.cli import backend
    from refund_ledger.presentation.plain_text import describe_balance

    _one_or_all(order_id, every)
    moment, as_json = _moment(at), as_json or is_piped()
    with backend.walking() as (ledger, skipped):
        if order_id is not None:
            found = replay.balance(ledger.store, ledger.orders.identify(order_id), moment)
            return report(found.model_dump(), describe_balance(found), as_json)
        for entries in replay.replay_all(ledger.store, ORDER, moment, skipped):
            with skipped:
                state = replay.state_of(entries)
                name = state.order.order_id
                report(
                    {"order_id": name} | state.balance.model_dump(),
                    f"{name}: {describe_balance(state.balance)}",
                    as_json,
                )
    return None


@app.command()
def replay(
    order_id: OrderId = None,
    every: All = False,
    at: At = None,
    customer: Annotated[bool, typer.Option("--customer", help="Replay customers' streams.")] = False,
    as_json: Json = False,
) -> None:
    """Print an order's stream, an event a line."""
    from itertools import chain

    from ledger.domain.order_stream.events import OrderRecorded
    from ledger.finance import replay
    from ledger.store.streams import CUSTOMER, ORDER
    from refund_ledger.cli import backend
    from refund_ledger.presentation.plain_text import describe_event

    _one_or_all(order_id, every)
    moment, currency, prefix = _moment(at), "", CUSTOMER if customer else ORDER
    with backend.walking() as (ledger, skipped):
        store = ledger.store
        if order_id and not customer:
            order_id = ledger.orders.identify(order_id)
        streams = (
            [replay.replay(store, prefix + order_id, moment)]
            if order_id
            else replay.replay_all(store, prefix, moment, skipped)
        )
        for entry in chain.from_iterable(streams):
            with skipped:
                event = entry.event
                currency = event.order.currency if isinstance(event, OrderRecorded) else currency
                place = (
                    f"{entry.stream + '  ' if every else ''}{entry.version:>3}  {event.at:%Y-%m-%d %H:%M:%S}"
                )
                report(
                    entry.as_json(),
                    f"{place}  {entry.name:<18} {describe_event(event, currency)}",
                    as_json or is_piped(),
                )


@app.command()
def export(order_id: OrderId = None, at: At = None, output: Output = None) -> None:
    """Write every stream, or one order's, as JSON Lines that `verify --file` can check."""
    from ledger.finance import export, replay
    from ledger.store.streams import ORDER
    from refund_ledger.cli import backend

    moment = _moment(at)
    with backend.ledger() as ledger:
        order_id = order_id and ledger.orders.identify(order_id)
        one = [replay.replay(ledger.store, ORDER + order_id, moment)] if order_id else None
        write_out(export.export(filter(None, one or replay.replay_all(ledger.store, "", moment))), output)


@app.command()
def verify(
    digest: Annotated[
        str | None, typer.Option(help="One kept from a close, or a file that holds it.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="Check an export, with no database.")] = None,
    as_json: Json = False,
    processes: Annotated[
        int, typer.Option(min=1, max=64, help="Share a large ledger among this many.")
    ] = min(os.cpu_count() or 1, 4),
) -> None:
    """Check every hash chain, money invariant, projection and closed month."""
    from ledger.finance import export, verify
    from refund_ledger.cli import backend
    from refund_ledger.inputs.files import read_digest, read_records

    kept = read_digest(digest) if digest else None
    with counting("events verified") as count:
        if file:
            found = export.verify_export(read_records(file), count, kept)
        else:
            with backend.ledger() as ledger:
                found = verify.verify(ledger.store, count, kept, processes)
    _conclude(found, "Verified", f"{len(found.problems):,} problems" if found.problems else "clean", as_json)


@app.command()
def rebuild(as_json: Json = False) -> None:
    """Remake the projections from the events. Workers may keep running."""
    from ledger.finance import rebuild
    from refund_ledger.cli import backend

    with backend.ledger() as ledger, counting("events replayed") as count:
        rebuilt = rebuild.rebuild(ledger.store, count)
    _conclude(rebuilt, "Replayed", f"repaired the rows of {rebuilt.repaired:,}", as_json)


def _conclude(found: "Report", verb: str, result: str, as_json: bool) -> None:
    from dataclasses import asdict

    lines = [f"{problem.stream}: {problem.detail}" for problem in found.problems]
    lines.append(f"{verb} {found.events:,} events in {found.streams:,} streams: {result}.")
    report({"ok": not found.problems, **asdict(found)}, "\n".join(lines), as_json)
    raise typer.Exit(1 if found.problems else 0)


def _one_or_all(order_id: str | None, every: bool) -> None:
    if bool(order_id) == every:
        raise typer.BadParameter("give an order's id, or --all")


def _moment(text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text else None
        if moment is None or moment.tzinfo:
            return moment
    except ValueError:
        pass
    raise typer.BadParameter("write the time with its zone, like 2026-12-01T10:00:00Z", param_hint="--at")
