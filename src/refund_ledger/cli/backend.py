"""How commands reach the ledger and Temporal. Imported only once a command runs."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from ledger.domain.common.errors import BadInput, Refused, Unavailable, naming
from ledger.domain.common.money import parse_typed
from ledger.domain.common.values import parse
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import require_admin
from ledger.services import Ledger
from ledger.services.administration import check_name
from ledger.store.unreadable import Skipped
from ledger.tokens import SigningKey
from refund_ledger import settings as configuration
from refund_ledger.cli.output import report, warn
from refund_ledger.keys import key_path, load_key
from refund_ledger.presentation.plain_text import describe_verdict
from refund_ledger.runtime.database import open_ledger


@cache
def settings() -> configuration.Settings:
    found = configuration.load()
    if found.all_simulated:
        warn("The money here is simulated.")
    elif found.simulated:
        warn("Stripe's money here is simulated. Your endpoint pays for real.")
    return found


@contextmanager
def ledger() -> Iterator[Ledger]:
    with open_ledger(settings()) as opened:
        try:
            yield opened
        except UnicodeEncodeError:
            raise BadInput("An argument is not valid UTF-8.") from None


@contextmanager
def walking() -> Iterator[tuple[Ledger, Skipped]]:
    """For a command that goes through many streams. Print inside it: it fails last, if any was left out."""
    with ledger() as opened:
        skipped = opened.store.skipping()
        yield opened, skipped
    require_none(skipped.messages)


def require_none(skipped: list[str]) -> None:
    if skipped:
        raise Unavailable("\n".join(["This is incomplete.", *skipped]))


def key_of(opened: Ledger, name: str) -> SigningKey:
    return load_key(key_path(settings().folder, opened.admin.state().ledger_id, check_name(name)))


def author(opened: Ledger, name: str | None) -> str | None:
    """A note is not signed, so its author is checked here: they must hold their registered key."""
    if name is None:
        return None
    key = key_of(opened, name)
    signer = opened.admin.state().signers.get(key.name)
    if signer is None or signer.revoked or signer.public_key != key.public_key:
        raise Refused("token_invalid", f"That is not the key that is registered for {key.name}.")
    return key.name


def admin_named(opened: Ledger, name: str) -> str:
    """Whoever says `--as NAME` must hold the key that is registered under that name now."""
    key, admin = key_of(opened, name), opened.admin.state()
    require_admin(admin, key.name)
    if admin.signers[key.name].public_key != key.public_key:
        raise Refused("token_invalid", f"That is not the key that is registered for {key.name}.")
    return key.name


def prepare(
    refund_id: str, name: str, action: str, approved: str | None = None, **more: Any
) -> tuple[Verdict, SigningKey, Command]:
    with ledger() as opened:
        verdict, key = opened.refunds.get(refund_id).verdict, key_of(opened, name)
    if approved is not None:
        with naming("--amount"):
            more["approved"] = parse_typed(approved, str(verdict.currency))
    return (
        verdict,
        key,
        parse(Command, {"action": action, "refund_id": refund_id, "amount": verdict.amount} | more),
    )


def decide(refund_id: str, name: str, action: str, as_json: bool, **more: Any) -> None:
    """Signs a command and sends it the way any Temporal client would."""
    from refund_ledger.client import RefundClient

    verdict, key, command = prepare(refund_id, name, action, **more)

    async def send() -> Verdict:
        return await (await RefundClient.connect()).decide(verdict, key.sign(command))

    report_verdict(asyncio.run(send()), as_json)


def report_verdict(verdict: Verdict, as_json: bool) -> None:
    report(verdict.model_dump(mode="json"), describe_verdict(verdict), as_json)
