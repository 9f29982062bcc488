"""Commands that propose refunds, look them up and put them right."""

from enum import StrEnum
from typing import Annotated

import typer

from refund_ledger.cli.options import As, File, Json, Leg, Note, RefundId, group
from refund_ledger.cli.output import in_use, is_piped, report, report_table

app = typer.Typer()
refunds = group(app, "refunds", "List, cancel, retry, resolve and reverse refunds.")


class Outcome(StrEnum):
    paid = "paid"
    unpaid = "unpaid"
    halt = "halt"
    closed = "closed"


@app.command()
def propose(file: File, as_json: Json = False) -> None:
    """Send a proposal, or JSON Lines of them, and print a verdict a line."""
    import asyncio

    from refund_ledger.cli import backend
    from refund_ledger.client import RefundClient
    from refund_ledger.inputs.files import read_objects

    proposals = read_objects(file)
    if backend.settings().database_url:
        # A workflow would wait for PostgreSQL for ever; a person wants to be told.
        with backend.ledger():
            pass

    async def send() -> None:
        client = await RefundClient.connect()
        for proposal in proposals:
            backend.report_verdict(await client.propose(proposal), as_json or is_piped())

    asyncio.run(send())


@app.command()
def status(refund_id: RefundId, as_json: Json = False) -> None:
    """Print a refund's verdict as it stands, and why."""
    from refund_ledger.cli import backend
    from refund_ledger.presentation import doubt_questions
    from refund_ledger.presentation.plain_text import describe_refund

    with backend.ledger() as ledger:
        view = ledger.refunds.get(refund_id)
        text = describe_refund(view, ledger.refunds.details(view))
    state, refund = view.state, view.refund
    if doubt_questions.must_answer(state, refund) or doubt_questions.has_refunds_made_elsewhere(
        state, refund
    ):
        text += f"\n  The order has other refunds to look at: refund-ledger review show {refund_id}"
    report(view.verdict.model_dump(mode="json"), text, as_json)


@refunds.command("list")
def list_refunds(
    order: Annotated[str | None, typer.Option(metavar="ID")] = None,
    customer: Annotated[str | None, typer.Option(metavar="ID")] = None,
    status: Annotated[str | None, typer.Option("--status", metavar="STATUS")] = None,
    queue: Annotated[str | None, typer.Option(help="review, blocked, goods, payout, stuck or owed.")] = None,
    as_json: Json = False,
) -> None:
    """List refunds, oldest first. In a queue, those that are due soon come before the rest."""
    from typing import get_args

    from ledger.domain.order_stream.refund import Queue, Status
    from ledger.services.refunds import due_first
    from refund_ledger.cli import backend

    for flag, value, allowed in (("--status", status, get_args(Status)), ("--queue", queue, get_args(Queue))):
        if value not in (None, *allowed):
            raise typer.BadParameter(f"choose from {', '.join(allowed)}", param_hint=flag)
    with backend.ledger() as ledger:
        order = order and ledger.orders.identify(order)
        found = ledger.refunds.find(order_id=order, customer_id=customer, status=status, queue=queue)
        rows = [row._asdict() for row in (due_first(found) if queue else found)]
    columns = [
        "refund_id",
        "order_id",
        "customer_id",
        "reason",
        "tier",
        "status",
        "queue",
        "amount",
        "proposed_at",
        *in_use(rows, "fees", "refund_to"),
        *in_use(rows, "pay_by") * bool(queue),
    ]
    report_table(rows, columns, "No refunds.", as_json)


@refunds.command()
def cancel(refund_id: RefundId, name: As, note: Note = None, as_json: Json = False) -> None:
    """Release a refund that has not been sent."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "cancel", as_json, note=note)


@refunds.command()
def retry(
    refund_id: RefundId,
    name: As,
    manual: Annotated[bool, typer.Option("--manual", help="Have a person pay it some other way.")] = False,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Pay again what failed or came back."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "retry", as_json, manual=manual, note=note)


@refunds.command()
def resolve(
    refund_id: RefundId,
    name: As,
    outcome: Annotated[Outcome, typer.Option(help="Settle an unknown leg, or close what is still owed.")],
    reference: Annotated[str | None, typer.Option(help="The payment's reference, if it was paid.")] = None,
    leg: Leg = None,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Say what became of a refund that the ledger cannot settle by itself."""
    from refund_ledger.cli import backend

    backend.decide(
        refund_id, name, "resolve", as_json, outcome=outcome.value, reference=reference, leg_id=leg, note=note
    )


@refunds.command()
def reverse(refund_id: RefundId, name: As, leg: Leg = None, note: Note = None, as_json: Json = False) -> None:
    """Record that a payout made by hand came back."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "reverse", as_json, leg_id=leg, note=note)
