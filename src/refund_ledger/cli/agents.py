"""Commands that connect an agent."""

from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.options import As, Json, Minutes, group
from refund_ledger.cli.output import report

if TYPE_CHECKING:
    from ledger.tokens import Session

app = typer.Typer()
session = group(app, "session", "Session tokens.")

Conversation = Annotated[str | None, typer.Option(metavar="ID", help="A new one by default.")]
Evidence = Annotated[list[str] | None, typer.Option(metavar="KIND=REF", help="May be repeated.")]
RefundTo = Annotated[
    list[str] | None,
    typer.Option(metavar="METHOD", help="One that this customer may choose. May be repeated."),
]


@app.command()
def mcp(
    customer: Annotated[str, typer.Option(metavar="ID")],
    conversation: Conversation = None,
    evidence: Evidence = None,
    refund_to: RefundTo = None,
) -> None:
    """Serve the agent's tools on stdio, for one customer."""
    import asyncio

    from refund_ledger.cli import backend
    from refund_ledger.runtime.waker import Waker
    from refund_ledger.tools.mcp_server import serve_stdio
    from refund_ledger.tools.toolbox import Toolbox

    vouched, settings = _session(customer, conversation, evidence, refund_to), backend.settings()
    with backend.ledger() as ledger:
        asyncio.run(serve_stdio(Toolbox(ledger, Waker(settings).start), vouched, settings.all_simulated))


@session.command()
def mint(
    name: As,
    customer: Annotated[str | None, typer.Option(metavar="ID", help="Leave it out for a guest.")] = None,
    conversation: Conversation = None,
    evidence: Evidence = None,
    minutes: Minutes = 30,
    as_json: Json = False,
    refund_to: RefundTo = None,
) -> None:
    """Print a token by which a host vouches for a customer, a conversation, evidence and refund methods."""
    from datetime import UTC, datetime, timedelta

    from ledger.tokens import read_session
    from refund_ledger.cli import backend

    vouched = _session(customer, conversation, evidence, refund_to)
    with backend.ledger() as ledger:
        token = backend.key_of(ledger, name).mint_session(vouched, timedelta(minutes=minutes))
        read_session(token, ledger.admin.state(), datetime.now(UTC))
    report({"token": token, "conversation_id": vouched.conversation_id}, token, as_json)


def _session(
    customer: str | None, conversation: str | None, evidence: list[str] | None, refund_to: list[str] | None
) -> "Session":
    import uuid

    from ledger.domain.common.values import parse
    from ledger.tokens import Session

    given = [dict(zip(("kind", "ref"), each.split("=", 1), strict=False)) for each in evidence or ()]
    conversation_id = conversation or f"chat-{uuid.uuid4()}"
    vouched = {"customer_id": customer, "evidence": given, "refund_to": refund_to or ()}
    return parse(Session, vouched | {"conversation_id": conversation_id})
