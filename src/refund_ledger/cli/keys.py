"""Commands for keys: reviewers', and the host application's."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from refund_ledger.cli.options import As, Json, Minutes, Output, group
from refund_ledger.cli.output import report, report_table, say, write_out

app = typer.Typer()
reviewers = group(app, "reviewers", "Who may approve.")
hosts = group(app, "hosts", "Applications that may vouch for a customer.")
console = group(app, "console", "The review console.")

Name = Annotated[str, typer.Argument(metavar="NAME")]
PublicKey = Annotated[
    str | None, typer.Option(metavar="BASE64", help="Register this Ed25519 key, and make none.")
]


class Role(StrEnum):
    reviewer = "reviewer"
    senior = "senior"
    admin = "admin"


class HostRole(StrEnum):
    host = "host"
    reader = "reader"
    warehouse = "warehouse"


class KeyFormat(StrEnum):
    pem = "pem"
    jwk = "jwk"


@reviewers.command("add")
def add_reviewer(
    name: Name,
    role: Role = Role.reviewer,
    public_key: PublicKey = None,
    sso: Annotated[bool, typer.Option("--sso", help="Keep no key: they use single sign-on.")] = False,
    as_json: Json = False,
) -> None:
    """Make and register a key, which --as NAME then finds."""
    if sso:
        from ledger.tokens import SigningKey

        name = name.lower() if "@" in name else name  # As the console reads an address.
        public_key = SigningKey.generate(name, "").public_key
    _add(name, role.value, public_key, as_json)


@hosts.command("add")
def add_host(
    name: Name,
    role: Annotated[
        HostRole, typer.Option(help="A reader only reads, and a warehouse only receives returns.")
    ] = HostRole.host,
    public_key: PublicKey = None,
    as_json: Json = False,
) -> None:
    """Make and register an application's key, which can approve nothing."""
    _add(name, role.value, public_key, as_json)


@reviewers.command("export")
@hosts.command("export")
def export(
    name: Name,
    format: KeyFormat = KeyFormat.pem,
    private: Annotated[bool, typer.Option("--private", help="The key that signs. Needs --output.")] = False,
    output: Output = None,
) -> None:
    """Print a public key as PEM or JWK, or write a private one to a new file."""
    from ledger.domain.common.errors import BadInput, NotFound
    from refund_ledger import keys
    from refund_ledger.cli import backend

    if private and output is None:
        raise BadInput("--private needs --output FILE: a private key is never printed.")
    with backend.ledger() as ledger:
        admin = ledger.admin.state()
        if name not in admin.signers or admin.signers[name].revoked:
            raise NotFound(f"No current key is registered as {name!r}.")
        if private:
            backend.author(ledger, name)  # The file may hold a key that has since been replaced.
            text = keys.export_private(backend.key_of(ledger, name), format.value)
        else:
            text = keys.export_public(admin.signers[name].public_key, name, admin.ledger_id, format.value)
    if output is None:
        write_out([text], None)
    else:
        keys.write_new(output, text)
        say(f"Wrote {output}. In its tokens, iss is {name} and aud is {admin.ledger_id}.")


@reviewers.command("revoke")
@hosts.command("revoke")
def revoke(name: Name, as_json: Json = False) -> None:
    """Refuse this key's tokens from now on."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        ledger.admin.revoke(name)
    report({"name": name, "revoked": True}, f"Revoked {name}.", as_json)


@reviewers.command("list")
@hosts.command("list")
def list_keys(as_json: Json = False) -> None:
    """List every registered key."""
    from dataclasses import asdict

    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        signers = [asdict(signer) for signer in ledger.admin.state().signers.values()]
    report_table(signers, ["name", "role", "revoked", "public_key"], "No keys are registered.", as_json)


@hosts.command()
def token(name: As, minutes: Minutes = 30, as_json: Json = False) -> None:
    """Print a token for the host's own HTTP routes."""
    from datetime import UTC, datetime, timedelta

    from ledger.tokens import read_host
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        signed = backend.key_of(ledger, name).host_token(timedelta(minutes=minutes))
        read_host(signed, ledger.admin.state(), datetime.now(UTC), to=None)
    report({"token": signed}, signed, as_json)


@console.command()
def init(as_json: Json = False) -> None:
    """Make and register the key with which the console signs for people."""
    from refund_ledger.runtime.enrolment import CONSOLE

    _add(CONSOLE, "console", None, as_json)


@console.command()
def link(name: As, as_json: Json = False) -> None:
    """Print a link that signs a reviewer in, once."""
    from refund_ledger.cli import backend
    from refund_ledger.runtime.enrolment import sign_in_link

    with backend.ledger() as ledger:
        url = sign_in_link(backend.settings().web_url, backend.key_of(ledger, name))
    report({"url": url}, url, as_json)


def _add(name: str, role: Any, public_key: str | None, as_json: bool) -> None:
    from refund_ledger.cli import backend
    from refund_ledger.runtime.enrolment import enrol

    key_file = None
    with backend.ledger() as ledger:
        ledger_id = ledger.admin.state().ledger_id
        if public_key:
            ledger.admin.register(name, role, public_key)
        else:
            key_file = str(enrol(ledger, backend.settings().folder, name, role))
    text = f"Registered {name} as {role} of {ledger_id}." + (
        f" The key is in {key_file}." if key_file else ""
    )
    report({"name": name, "role": role, "ledger_id": ledger_id, "key_file": key_file}, text, as_json)
