"""Commands for whoever runs the service."""

from typing import Annotated

import typer

from refund_ledger.cli.options import Author, Json, Note, group
from refund_ledger.cli.output import report

app = typer.Typer()
customers = group(app, "customers", "Flags and personal data.")

CustomerId = Annotated[str, typer.Argument(metavar="CUSTOMER_ID")]


@app.command()
def pause(as_json: Json = False) -> None:
    """Stop sending money. New proposals go to review."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        ledger.admin.pause()
    report({"paused": True}, "Payouts are paused.", as_json)


@app.command()
def resume(as_json: Json = False) -> None:
    """Send money again."""
    from refund_ledger.cli import backend, provider_sync

    with backend.ledger() as ledger:
        ledger.admin.resume()
        waiting = ledger.refunds.held_up_by_a_pause()
    provider_sync.wake_all(waiting)
    report({"paused": False}, "Payouts are running.", as_json)


@app.command()
def sync(
    everything: Annotated[
        bool, typer.Option("--all", help="Read every payment, at four calls each.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Read whatever has changed, from Stripe and from your payout endpoint."""
    from refund_ledger.cli import provider_sync

    read = provider_sync.sync(everything)
    report({"readings": read}, f"Level with the providers after {read:,} readings.", as_json)


@app.command()
def recover(
    even_if_unread: Annotated[
        bool, typer.Option("--even-if-unread", help="Finish, and record what could not be read.")
    ] = False,
    as_json: Json = False,
) -> None:
    """After a restore from backup: pause, and read from the providers what the backup lacks."""
    from refund_ledger.cli import provider_sync

    read = provider_sync.recover(even_if_unread)
    text = f"Recovered after {read:,} readings. Look at `exceptions list`, start the workers, then `resume`."
    report({"readings": read, "paused": True}, text, as_json)


@customers.command()
def unflag(customer_id: CustomerId, note: Note = None, name: Author = None, as_json: Json = False) -> None:
    """Lift a customer's fraud flag and clear their strikes."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        ledger.customers.unflag(customer_id, note, backend.author(ledger, name))
    report({"customer_id": customer_id, "flagged": False}, f"{customer_id} is no longer flagged.", as_json)


@customers.command()
def erase(customer_id: CustomerId, as_json: Json = False) -> None:
    """Delete a customer's personal data. Their streams and sums stay whole."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        erased = ledger.customers.erase(customer_id)
    text = f"Erased {erased} records. Temporal keeps its copy of each proposal until its retention ends."
    report({"customer_id": customer_id, "erased": erased}, text, as_json)
