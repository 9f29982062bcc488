"""Commands for whoever looks after the ledger's namespace in Temporal."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from ledger.domain.common.errors import BadInput, Unavailable
from refund_ledger.cli.options import Json, group
from refund_ledger.cli.output import Record, report, report_table

if TYPE_CHECKING:
    from temporalio.client import Client

T = TypeVar("T")
Id = Annotated[str | None, typer.Option(metavar="ID")]

app = typer.Typer()
workflows = group(app, "workflows", "Refunds' workflows in Temporal.")


@workflows.command()
def register(as_json: Json = False) -> None:
    """Add the ledger's search attributes to its namespace."""
    from activities import search_attributes

    added = _with_temporal(search_attributes.register)
    report({"added": added}, f"Added {', '.join(added)}." if added else "Already registered.", as_json)


@workflows.command()
def find(order: Id = None, customer: Id = None, refund: Id = None, as_json: Json = False) -> None:
    """Show the workflows of an order, a customer or a refund. It needs no search attributes."""
    from activities.waking import state_of
    from refund_ledger.cli import backend

    if order is None and customer is None and refund is None:
        raise BadInput("Give --order, --customer or --refund.")
    with backend.ledger() as ledger:
        order = order and ledger.orders.identify(order)
        rows = list(ledger.refunds.find(order_id=order, customer_id=customer, refund_id=refund))
    from_the_ledger = ("refund_id", "order_id", "status", "queue", "workflow_id")

    async def described(client: "Client") -> list[Record]:
        return [
            {name: getattr(row, name) for name in from_the_ledger}
            | {"workflow": await state_of(client, row.workflow_id)}
            for row in rows
        ]

    report_table(_with_temporal(described), (*from_the_ledger, "workflow"), "No refunds.", as_json)


def _with_temporal(work: Callable[["Client"], Awaitable[T]]) -> T:
    import asyncio

    from temporalio.service import RPCError

    from refund_ledger.cli import backend
    from refund_ledger.runtime.temporal import connect_temporal

    async def connected() -> T:
        return await work(await connect_temporal(backend.settings()))

    try:
        return asyncio.run(connected())
    except RPCError as error:
        raise Unavailable(f"Temporal answered {error.status.name}: {error.message}") from None
